#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "io/file.hpp"

namespace tomonest::io {

/// A file's size and time, which change when it is written. Both are -1 for a file that is not there.
struct Stamp {
  Index bytes = -1;
  Index nanoseconds = -1;

  static Stamp of(const fs::path& path);
  bool operator==(const Stamp&) const = default;
};

/// By path.
using Stamps = std::map<std::string, Stamp>;

/// Throws a MachineError if one of the files has changed or is gone.
void require_unchanged(const Stamps& stamps);

/// The files that a run reads. Each file that a command writes or removes must pass it first.
///
/// It knows them by device and inode, so no link and no ".." hides one. The folders that hold them count too.
class Guard {
 public:
  void protect(const fs::path& input);
  /// The same, for a file that the result depends on until the run ends.
  void watch(const fs::path& input);
  void protect(const std::vector<fs::path>& inputs);
  void watch(const std::vector<fs::path>& inputs);

  /// It is an input, or a folder that holds one.
  bool covers(const fs::path& path) const;
  /// Throws an InputError if `output` is covered, or if it exists and `force` is not set.
  void require_free(const fs::path& output, bool force) const;

  /// The watched files, as they were when they were first seen.
  const Stamps& stamps() const { return stamps_; }
  void require_unchanged() const { io::require_unchanged(stamps_); }

 private:
  void protect_folders(const fs::path& file);

  std::set<std::pair<Index, Index>> identities_;
  std::set<std::string> folders_;
  Stamps stamps_;
};

}  // namespace tomonest::io
