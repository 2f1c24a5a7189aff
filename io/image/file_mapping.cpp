#include "io/image/file_mapping.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

namespace tomonest::io {
namespace {

/// MADV_COLLAPSE of Linux 6.1, which older headers lack. Older systems refuse it, and keep their small pages.
constexpr int kCollapse = 25;

}  // namespace

FileMapping::FileMapping(const fs::path& path, Index bytes) : bytes_(bytes), made_huge_(bytes / kHugePage) {
  struct statfs system {};
  if (statfs(path.c_str(), &system) != 0) return;
  if (system.f_type != TMPFS_MAGIC && system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC) return;
  // A huge page must start at a multiple of its size, both in the file and in memory.
  void* room = mmap(nullptr, bytes + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return;
  room_ = Mapping(room, {bytes + kHugePage});
  std::size_t space = bytes + kHugePage;
  void* first = std::align(kHugePage, bytes, room, space);
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return;
  void* pages = mmap(first, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0);
  close(descriptor);
  if (pages == MAP_FAILED) return;
  pages_ = static_cast<std::byte*>(pages);
  takes_huge_pages_ = system.f_type == TMPFS_MAGIC && bytes >= kLeastForHugePages;
  madvise(pages, bytes, MADV_RANDOM);  // nothing lies ahead that is worth reading
}

void FileMapping::make_huge_pages(Range bytes) const {
  for (Index at = bytes.begin / kHugePage * kHugePage; at < bytes.end && at + kHugePage <= bytes_; at += kHugePage) {
    std::call_once(made_huge_[at / kHugePage], [&] {
      // The system leaves a stretch alone that has no page yet.
      if (madvise(pages_ + at, 1, MADV_POPULATE_WRITE) == 0 && madvise(pages_ + at, kHugePage, kCollapse) != 0 &&
          errno == EINVAL)
        takes_huge_pages_ = false;
    });
  }
}

bool FileMapping::write(Index offset, const void* data, Index bytes) const {
  if (pages_ == nullptr) return false;
  if (takes_huge_pages_) make_huge_pages({offset, offset + bytes});
  const Index before = offset % sysconf(_SC_PAGESIZE);
  std::byte* first_page = pages_ + offset - before;
  // On a full disk this fails, where a store would kill the process.
  const bool reserved = madvise(first_page, before + bytes, MADV_POPULATE_WRITE) == 0;
  if (reserved) std::memcpy(first_page + before, data, bytes);
  // The pages stay in the system's cache, and no longer count as this process's.
  madvise(first_page, before + bytes, MADV_DONTNEED);
  return reserved;
}

}  // namespace tomonest::io
