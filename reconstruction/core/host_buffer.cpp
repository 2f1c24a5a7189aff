#include "reconstruction/core/host_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest {

HostBuffer::HostBuffer(Index bytes) {
  if (bytes <= 0) return;
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw MachineError("cannot allocate " + format_bytes(bytes) + " of host memory");
  madvise(data, bytes, MADV_HUGEPAGE);
  data_ = data;
  bytes_ = bytes;
}

HostBuffer::HostBuffer(HostBuffer&& other) noexcept { *this = std::move(other); }

HostBuffer& HostBuffer::operator=(HostBuffer&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

HostBuffer::~HostBuffer() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

void HostBuffer::clear() {
  // The system refuses for pages that the caller has locked.
  if (data_ != nullptr && madvise(data_, bytes_, MADV_DONTNEED) != 0) std::fill_n(data(), bytes_, std::byte{});
}

Index available_host_memory() { return memory_headroom(); }

}  // namespace tomonest
