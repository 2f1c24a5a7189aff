#include "reconstruction/core/machine.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

namespace tomonest {
namespace {

using Path = std::filesystem::path;

/// The number that follows `key` at the start of a line, after `skipped` others. With no key, the file's first line.
std::optional<Index> read_figure(const Path& path, const std::string& key = "", int skipped = 0) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    std::istringstream numbers(line.substr(key.size()));
    Index value = 0;
    for (int i = 0; i <= skipped; ++i) numbers >> value;
    if (numbers) return value;
  }
  return std::nullopt;
}

/// The folders of the process' groups and of their parents, in both versions of control groups.
std::vector<Path> group_folders(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t end = line.find(':', first);
    const std::string controllers = line.substr(first, end - first);
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    for (Path group = line.substr(end + 1);; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller) / group.relative_path());
      if (group == group.parent_path()) break;
    }
  }
  return folders;
}

}  // namespace

Index available_host_memory(const Path& root) {
  const auto kibibytes = read_figure(root / "proc/meminfo", "MemAvailable:");
  Index least = kibibytes ? *kibibytes * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const Path& folder : group_folders(root, "memory")) {
    for (const std::string limit_file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      const std::optional<Index> limit = read_figure(folder / limit_file);
      if (!limit) continue;
      // The page cache can be evicted, but not the files in tmpfs.
      const bool first_version = limit_file == "memory.limit_in_bytes";
      const auto used = [&](const char* key) { return read_figure(folder / "memory.stat", key).value_or(0); };
      least = std::min(
          least, *limit - (first_version ? used("total_rss ") + used("total_shmem ") : used("anon ") + used("shmem ")));
    }
  }
  return std::max<Index>(least, 0);
}

std::optional<Index> cpu_quota(const Path& root) {
  std::optional<Index> least;
  const auto consider = [&](std::optional<Index> time, std::optional<Index> period) {
    if (time > 0 && period > 0) least = std::min(ceil_div(*time, *period), least.value_or(*time));
  };
  for (const Path& folder : group_folders(root, "cpu")) {
    consider(read_figure(folder / "cpu.max"), read_figure(folder / "cpu.max", "", 1));
    consider(read_figure(folder / "cpu.cfs_quota_us"), read_figure(folder / "cpu.cfs_period_us"));
  }
  return least;
}

Index open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<Index>(std::min<rlim_t>(limit.rlim_cur, kGiB));
}

}  // namespace tomonest
