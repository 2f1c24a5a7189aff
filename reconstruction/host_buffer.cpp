#include "reconstruction/host_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

#include "reconstruction/error.hpp"
#include "reconstruction/text.hpp"

namespace tomonest {
namespace {

/// The number that follows `key` at the start of a line; with no key, the file's first number.
std::optional<Index> read_figure(const std::filesystem::path& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    Index value = 0;
    if (line.starts_with(key) && std::istringstream(line.substr(key.size())) >> value) return value;
  }
  return std::nullopt;
}

/// The least headroom from `group` up to the root. The page cache can be evicted, so only `resident` counts as used.
Index group_headroom(Index least, const std::string& root, std::filesystem::path group, const char* limit_file,
                     const char* resident) {
  for (;; group = group.parent_path()) {
    const std::filesystem::path folder = root + group.string();
    if (const auto limit = read_figure(folder / limit_file)) {
      least = std::min(least, *limit - read_figure(folder / "memory.stat", resident).value_or(0));
    }
    if (group == group.parent_path()) return least;
  }
}

}  // namespace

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

Index available_host_memory() {
  const auto kibibytes = read_figure("/proc/meminfo", "MemAvailable:");
  Index least = kibibytes ? *kibibytes * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) least = group_headroom(least, "/sys/fs/cgroup", group, "memory.max", "anon ");
    if (line.find(":memory:") != std::string::npos) {
      least = group_headroom(least, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", "total_rss ");
    }
  }
  return std::max<Index>(least, 0);
}

}  // namespace tomonest
