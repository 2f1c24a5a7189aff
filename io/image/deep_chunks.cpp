#include <algorithm>
#include <array>
#include <mutex>
#include <shared_mutex>

#include "io/image/adapters.hpp"

namespace tomonest::io {
namespace {

/// Threads read neighbouring frames at once. The file has room for this many, and more while it stays this small.
constexpr Index kFramesInUse = 64;
constexpr Index kSmallFile = 256 * kMiB;

class DecodedChunks : public Image {
 public:
  DecodedChunks(std::unique_ptr<Image> image, CellShape chunk)
      : Image(image->info(), image->files().front()),
        image_(std::move(image)),
        chunk_(chunk),
        all_(Tiling(info().box(), chunk).cells()),
        chunk_bytes_(chunk.count() * bytes_of(info().type)) {
    const Index in_layer = all_.x.size() * all_.y.size();
    const Index layers = std::max(ceil_div(kFramesInUse, chunk.z) + 1, kSmallFile / (in_layer * chunk_bytes_));
    held_.assign(std::min(layers, all_.z.size()) * in_layer, -1);
  }

  void read(const Box& box, void* out) const override {
    const Tiling parts(box, chunk_);
    // Threads want the same chunks at the same time. Each decodes those that no other has begun, before it waits.
    for (Index i = 0; i < parts.count(); ++i) {
      const std::unique_lock writing(mutex_of(number_of(parts[i])), std::try_to_lock);
      if (writing) decode(number_of(parts[i]));
    }
    std::vector<std::byte> rows;
    for (Index i = 0; i < parts.count(); ++i) {
      const Index number = number_of(parts[i]);
      std::shared_lock reading(mutex_of(number));
      while (held_[slot_of(number)] != number) {
        reading.unlock();
        {
          const std::unique_lock writing(mutex_of(number));
          decode(number);
        }
        reading.lock();
      }
      const Box whole = box_of(number);
      const Index pixel = bytes_of(info().type);
      for (Index z = parts[i].z.begin; z < parts[i].z.end; ++z) {
        const Box piece{whole.x, parts[i].y, {z, z + 1}};
        rows.resize(piece.count() * pixel);
        file().read(slot_of(number) * chunk_bytes_ + whole.offset(whole.x.begin, piece.y.begin, z) * pixel, rows.data(),
                    std::ssize(rows));
        copy_overlap(piece, rows.data(), box, out, pixel);
      }
    }
  }

  CellShape grain() const override { return chunk_; }
  Index scratch_bytes() const override { return image_->scratch_bytes() + chunk_bytes_; }
  /// If the file has room for all chunks, each is decoded once.
  Index coded_rows() const override { return std::ssize(held_) == all_.count() ? 0 : chunk_.y; }
  std::vector<fs::path> files() const override { return image_->files(); }

 private:
  Index slot_of(Index number) const { return number % std::ssize(held_); }
  Box box_of(Index number) const { return Tiling(info().box(), chunk_)[number]; }

  Index number_of(const Box& part) const {
    return all_.offset(part.x.begin / chunk_.x, part.y.begin / chunk_.y, part.z.begin / chunk_.z);
  }
  std::shared_mutex& mutex_of(Index number) const { return mutexes_[slot_of(number) % mutexes_.size()]; }

  const File& file() const {
    const std::scoped_lock lock(file_mutex_);
    if (!file_) file_ = File::temporary();
    return *file_;
  }

  /// The caller holds the chunk's mutex.
  void decode(Index number) const {
    Index& held = held_[slot_of(number)];
    if (held == number) return;
    std::vector<std::byte> pixels(box_of(number).count() * bytes_of(info().type));
    image_->read(box_of(number), pixels.data());
    held = -1;
    file().write(slot_of(number) * chunk_bytes_, pixels.data(), std::ssize(pixels));
    held = number;
  }

  std::unique_ptr<Image> image_;
  CellShape chunk_;
  /// The chunks' numbers along each axis.
  Box all_;
  Index chunk_bytes_;
  mutable std::array<std::shared_mutex, 256> mutexes_;
  mutable std::mutex file_mutex_;
  mutable std::optional<File> file_;
  /// For each slot of the file, its chunk's number, or -1.
  mutable std::vector<Index> held_;
};

}  // namespace

std::unique_ptr<Image> with_decoded_chunks(std::unique_ptr<Image> image, CellShape chunk) {
  return std::make_unique<DecodedChunks>(std::move(image), chunk);
}

}  // namespace tomonest::io
