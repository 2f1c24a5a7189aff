#include "reconstruction/core/host_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest {

void Unmapper::operator()(void* pages) const { munmap(pages, bytes); }

HostBuffer::HostBuffer(Index bytes) {
  if (bytes <= 0) return;
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw MachineError("cannot allocate " + format_bytes(bytes) + " of host memory");
  madvise(data, bytes, MADV_HUGEPAGE);
  pages_ = Mapping(data, {bytes});
}

void HostBuffer::clear() {
  // The system refuses for pages that the caller has locked.
  if (pages_ && madvise(data(), bytes(), MADV_DONTNEED) != 0) std::fill_n(data(), bytes(), std::byte{});
}

}  // namespace tomonest
