#include "job/work_folders.hpp"

#include <algorithm>
#include <optional>

#include "io/text/text_file.hpp"

namespace tomonest {
namespace {

constexpr const char* kNumbers = "solver-numbers";

class FileStorage : public Storage {
 public:
  /// With no `reader`, the file serves for both.
  FileStorage(io::File file, std::optional<io::File> reader) : file_(std::move(file)), reader_(std::move(reader)) {}

  void read(Index first, Index count, float* out) const override {
    (reader_ ? *reader_ : file_).read(first * kFloatBytes, out, count * kFloatBytes);
  }
  void write(Index first, Index count, const float* in) override {
    file_.write(first * kFloatBytes, in, count * kFloatBytes);
  }
  void sync() override { file_.sync(); }

 private:
  io::File file_;
  std::optional<io::File> reader_;
};

}  // namespace

std::shared_ptr<Storage> TemporaryFolder::open(const std::string& /*name*/, Index floats) {
  io::File file = io::File::temporary();
  file.resize(floats * kFloatBytes);
  return std::make_shared<FileStorage>(std::move(file), std::nullopt);
}

LastingFolder::LastingFolder(fs::path path, const io::Guard& guard) : path_(std::move(path)), guard_(guard) {}

std::shared_ptr<Storage> LastingFolder::open(const std::string& name, Index floats) {
  io::File file = io::File::touch(path_ / name);
  // A checkpoint that was cut short must fail to be read, and not read as zeros.
  if (name.starts_with(kScratchPrefix)) file.resize(floats * kFloatBytes);
  return std::make_shared<FileStorage>(std::move(file), io::File::open(path_ / name));
}

void LastingFolder::save_numbers(const std::vector<double>& numbers) {
  guard_.require_unchanged();
  io::save_file(path_ / kNumbers, {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)});
  io::sync_folder(path_);
}

std::vector<double> LastingFolder::saved_numbers() const {
  if (!fs::exists(path_ / kNumbers)) return {};
  const std::string bytes = io::read_file(path_ / kNumbers);
  // A file that was cut to nothing must not pass for none.
  std::vector<double> numbers(std::max<std::size_t>(bytes.size() / sizeof(double), 1));
  bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(double));
  return numbers;
}

void LastingFolder::remove_scratch() const {
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(path_), {})) {
    if (file.filename().string().starts_with(kScratchPrefix)) fs::remove(file);
  }
}

}  // namespace tomonest
