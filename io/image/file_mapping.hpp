#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "io/file.hpp"
#include "reconstruction/core/host_buffer.hpp"

namespace tomonest::io {

/// A way to write into a file that several threads can take at once. The system lets only one at a time call `write`.
class FileMapping {
 public:
  /// Of the file's first `bytes`. Only a local file system that reserves a page's room when it is mapped gets one.
  FileMapping(const fs::path& path, Index bytes);

  /// False if it cannot. `File::write` then can, or says why not. `File::sync` covers both.
  bool write(Index offset, const void* data, Index bytes) const;

  /// In a large file on tmpfs. Making small pages takes five times as long, because threads wait for one another.
  bool takes_huge_pages() const { return takes_huge_pages_; }

  /// The memory that a write to a file of `bytes` may map, beyond its own size.
  static Index scratch_bytes(Index bytes) { return bytes >= kLeastForHugePages ? 2 * kHugePage : 0; }

 private:
  static constexpr Index kHugePage = 2 * kMiB;
  static constexpr Index kLeastForHugePages = 256 * kMiB;

  void make_huge_pages(Range bytes) const;

  Index bytes_;
  Mapping room_;
  /// Within `room_`, or null.
  std::byte* pages_ = nullptr;
  mutable std::atomic<bool> takes_huge_pages_ = false;
  mutable std::vector<std::once_flag> made_huge_;
};

}  // namespace tomonest::io
