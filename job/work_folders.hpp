#pragma once

#include "io/guard/guard.hpp"
#include "reconstruction/core/work_folder.hpp"

namespace tomonest {

/// Files with no names, in the folder for temporary files, for one process.
class TemporaryFolder : public WorkFolder {
 public:
  std::shared_ptr<Storage> open(const std::string& name, Index floats) override;
};

/// A folder that all processes share, and that outlasts them.
class LastingFolder : public WorkFolder {
 public:
  /// No numbers are saved once an input that `guard` watches has changed. It must outlive the folder.
  LastingFolder(fs::path path, const io::Guard& guard);

  std::shared_ptr<Storage> open(const std::string& name, Index floats) override;

  bool lasts() const override { return lasts_; }
  bool is_cut_short(const std::string& name, Index floats) const override {
    return io::Stamp::of(path_ / name).bytes < floats * kFloatBytes;
  }
  void save_numbers(const std::vector<double>& numbers) override;
  std::vector<double> saved_numbers() const override;

  /// From here on it takes no checkpoints.
  void keep_nothing() { lasts_ = false; }
  /// Removes the files of Stores that an earlier run has left.
  void remove_scratch() const;

 private:
  fs::path path_;
  const io::Guard& guard_;
  bool lasts_ = true;
};

}  // namespace tomonest
