#pragma once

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
///     leaving        the result is whole, and the old files that this lists are moving to replaced/
///     arriving       they have gone, and the result is moving into place
///
/// A process may be killed at any moment. Whoever takes the lock next completes the two moves.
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
  /// What `clear` would give back of the disk.
  Index disk_bytes() const;
  /// What its disk has free. Absent if the file system does not say.
  std::optional<Index> free_bytes() const;
  /// Forgets all that was done.
  void clear() const;
  /// From here on, the folder can be resumed.
  void start(const std::string& job) const;

  void mark_done(Range slices, Index clipped) const;
  void mark_undone(Range slices) const;
  std::vector<Range> done() const;
  /// The parts of `slices` that are not done.
  std::vector<Range> remaining(Range slices) const;
  Index clipped() const;

  /// Replaces the `old` files by `results`, which lie in the result folder, and removes this folder.
  void publish(const std::vector<fs::path>& results, const std::vector<fs::path>& old);
  bool is_publishing() const;
  /// Completes what a run that was killed in `publish` has left, and removes a folder that holds no job.
  void complete_publishing();
  /// After a failure: removes this folder if this process holds it, and no finished work is in it.
  void abandon() noexcept;
  /// Removes this folder if this process holds it, and the folders above it that `lock` created.
  void discard() noexcept;

 private:
  void move_into_place() const;

  fs::path folder_;
  fs::path created_;
  std::optional<File> lock_;
};

/// Throws an InputError if `slice` belongs to a series whose files are being replaced.
void require_published(const fs::path& slice);

}  // namespace tomonest::io
