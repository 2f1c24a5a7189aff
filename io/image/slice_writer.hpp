#pragma once

#include "io/image/writer.hpp"
#include "io/text/patterns.hpp"

namespace tomonest::io {

/// One file for each slice. Many files take writes in parallel far better than one does.
class SliceWriter : public Writer {
 public:
  /// `path` has a number field.
  SliceWriter(const fs::path& path, ImageInfo info)
      : folder_(path.parent_path()),
        names_(NumberedName::parse(path.filename().string()).value_or(NumberedName{})),
        info_(std::move(info)) {}

  CellShape piece() const override { return {info_.size[0], info_.size[1], 1}; }
  Index disk_bytes() const override { return (info_.frame_bytes() + kMostHeadBytes) * info_.size[2]; }
  bool owns(const std::string& name) const override { return names_.matches(name); }

  bool holds(Range slices) const override {
    for (Index z = slices.begin; z < slices.end; ++z) {
      if (!is_whole(z)) return false;
    }
    return true;
  }

  void create() override {}
  void sync() override { sync_folder(folder_); }

 protected:
  virtual bool is_whole(Index slice) const = 0;
  fs::path path_of(Index slice) const { return folder_ / names_.name(slice); }
  const ImageInfo& info() const { return info_; }

 private:
  static constexpr Index kMostHeadBytes = 4096;

  fs::path folder_;
  NumberedName names_;
  ImageInfo info_;
};

}  // namespace tomonest::io
