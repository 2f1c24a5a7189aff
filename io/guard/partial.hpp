#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "io/file.hpp"

namespace tomonest::io {

/// OUTPUT.partial: the folder in which an output is made, and the record of which slices are safely in it.
///
///     lock           held by the run that is at work
///     job            what the slices were made from
///     done/A-B       slices A to B - 1 are on the disk; it holds the count of their clipped voxels
///     result/        the files that will be moved into place
///     work/          files that will not
class Partial {
 public:
  explicit Partial(const fs::path& output);

  const fs::path& folder() const { return folder_; }
  fs::path result_folder() const { return folder_ / "result"; }
  fs::path work_folder() const { return folder_ / "work"; }

  /// Creates the folder if need be. Throws if another run holds it.
  void lock();
  /// Empty if no job has been started here.
  std::string job() const;
  /// Forgets all that was done.
  void clear() const;
  /// From here on, the folder can be resumed.
  void start(const std::string& job) const;

  void mark_done(Range slices, Index clipped) const;
  /// The parts of `slices` that are not done.
  std::vector<Range> remaining(Range slices) const;
  Index clipped() const;

  /// Moves the results into the output's folder, removes the files there that `is_stale` and were not replaced, and
  /// removes this folder.
  void publish(const std::function<bool(const std::string&)>& is_stale);
  /// Removes this folder, and the folders above it that `lock` created.
  void discard() noexcept;

 private:
  fs::path folder_;
  fs::path created_;
  std::optional<File> lock_;
};

}  // namespace tomonest::io
