#include "io/image/dense_writer.hpp"

#include "io/guard/guard.hpp"

namespace tomonest::io {

CellShape DenseWriter::piece() const { return band_of_rows({.size = info_.size}); }

bool DenseWriter::holds(Range /*slices*/) const {
  return Stamp::of(path_).bytes == file_bytes() && File::open(path_).read_some(0, std::ssize(head_)) == head_;
}

void DenseWriter::create() {
  const File file = File::create(path_);
  file.resize(file_bytes());
  file.write(0, head_);
  file.write(file_bytes() - std::ssize(tail_), tail_);
  file.sync();
}

void DenseWriter::write(const Box& box, const void* pixels) {
  const Index size = bytes_of(info_.type);
  const Index offset = std::ssize(head_) + info_.box().offset(0, box.y.begin, box.z.begin) * size;
  const File& plain = file();
  // A plain write is the cheaper one, as long as it need not wait for another.
  const std::unique_lock first(writing_, std::try_to_lock);
  if ((!first || mapping_->takes_huge_pages()) && mapping_->write(offset, pixels, box.count() * size)) return;
  plain.write(offset, pixels, box.count() * size);
}

const File& DenseWriter::file() {
  const std::scoped_lock lock(mutex_);
  if (!file_) {
    file_ = File::update(path_);
    mapping_.emplace(path_, file_bytes());
  }
  return *file_;
}

}  // namespace tomonest::io
