#pragma once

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

 private:
  Mapping pages_;
};

}  // namespace tomonest::io
