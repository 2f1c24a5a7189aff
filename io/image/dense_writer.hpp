#pragma once

#include <mutex>
#include <optional>

#include "io/image/file_mapping.hpp"
#include "io/image/writer.hpp"

namespace tomonest::io {

/// Dense little-endian pixels between a head and a tail, in one file. Formats build their own heads for it, because no
/// library lets several processes fill one file in any order.
class DenseWriter : public Writer {
 public:
  DenseWriter(fs::path path, ImageInfo info, std::string head, std::string tail = "")
      : path_(std::move(path)), info_(std::move(info)), head_(std::move(head)), tail_(std::move(tail)) {}

  CellShape piece() const override;
  Index scratch_bytes() const override { return FileMapping::scratch_bytes(file_bytes()); }
  Index disk_bytes() const override { return file_bytes(); }
  bool owns(const std::string& name) const override { return name == path_.filename(); }

  bool holds(Range slices) const override;

  void create() override;
  void write(const Box& box, const void* pixels) override;
  void sync() override { file().sync(); }

 protected:
  Index file_bytes() const { return std::ssize(head_) + info_.frame_bytes() * info_.size[2] + std::ssize(tail_); }
  const fs::path& file_path() const { return path_; }
  const ImageInfo& info() const { return info_; }

 private:
  const File& file();

  fs::path path_;
  ImageInfo info_;
  std::string head_, tail_;
  std::mutex mutex_;
  std::optional<File> file_;
  std::optional<FileMapping> mapping_;
  /// A thread is in `File::write`.
  std::mutex writing_;
};

}  // namespace tomonest::io
