#include "io/image/file_mapping.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstring>

namespace tomonest::io {

FileMapping::FileMapping(const fs::path& path, Index bytes) {
  struct statfs system {};
  if (statfs(path.c_str(), &system) != 0) return;
  if (system.f_type != TMPFS_MAGIC && system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC) return;
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (pages == MAP_FAILED) return;
  pages_ = Mapping(pages, {bytes});
  madvise(pages, bytes, MADV_RANDOM);  // nothing lies ahead that is worth reading
}

bool FileMapping::write(Index offset, const void* data, Index bytes) const {
  if (!pages_) return false;
  const Index before = offset % sysconf(_SC_PAGESIZE);
  std::byte* first_page = static_cast<std::byte*>(pages_.get()) + offset - before;
  // On a full disk this fails, where a store would kill the process.
  const bool reserved = madvise(first_page, before + bytes, MADV_POPULATE_WRITE) == 0;
  if (reserved) std::memcpy(first_page + before, data, bytes);
  // The pages stay in the system's cache, and no longer count as this process's.
  madvise(first_page, before + bytes, MADV_DONTNEED);
  return reserved;
}

}  // namespace tomonest::io
