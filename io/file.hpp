#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest {
namespace fs = std::filesystem;
}

namespace tomonest::io {

/// An open file. Reads and writes name their offset, so threads can share it. Only a temporary file serves for both.
/// A file that cannot be read is an InputError, and one that cannot be written a MachineError.
class File {
 public:
  static File open(const fs::path& path);
  /// Empties the file if it exists.
  static File create(const fs::path& path);
  /// Keeps what the file holds. It must exist.
  static File update(const fs::path& path);
  /// Keeps what the file holds, and creates it if need be.
  static File touch(const fs::path& path);
  /// A file with no name, in the folder for temporary files.
  static File temporary();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const fs::path& path() const { return path_; }
  Index size() const;
  void read(Index offset, void* out, Index bytes) const;
  /// At most `bytes`: fewer where the file ends.
  std::string read_some(Index offset, Index bytes) const;
  void write(Index offset, const void* data, Index bytes) const;
  void write(Index offset, std::string_view text) const { write(offset, text.data(), std::ssize(text)); }
  void resize(Index bytes) const;
  /// Returns once the contents are on the disk.
  void sync() const;
  /// False if another process holds the lock, or has removed the file meanwhile. Closing the file unlocks it.
  bool try_lock() const;
  /// Another holds the lock of `try_lock`, which HDF5 also takes on a file while it writes it.
  bool is_locked_by_writer() const;

 private:
  File(int descriptor, fs::path path) : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_ = -1;
  fs::path path_;
};

/// Makes the names in a folder durable.
void sync_folder(const fs::path& folder);

/// Empty if the folder cannot be read.
std::vector<fs::path> entries_of(const fs::path& folder);

/// Creates the folder and its parents. Returns the topmost one that was new, or nothing.
fs::path make_folders(const fs::path& folder);

/// The absolute path that `path` will mean once its folders exist, with no "..".
fs::path without_detours(const fs::path& path);

/// It is on the disk when this returns. For files in a folder that is not yet published.
void write_file(const fs::path& path, std::string_view contents);

/// Replaces a small file in one step, so that it is never seen half written. It keeps the old one's mode and owner.
void save_file(const fs::path& path, std::string_view contents);

/// The file's name ends in `ending`, which is lower case, in any case.
bool has_ending(const fs::path& path, std::string_view ending);

}  // namespace tomonest::io
