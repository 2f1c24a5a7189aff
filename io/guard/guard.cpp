#include "io/guard/guard.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <optional>

#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// Of what the path leads to.
std::optional<std::pair<Index, Index>> identity_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair{static_cast<Index>(status.st_dev), static_cast<Index>(status.st_ino)};
}

}  // namespace

Stamp Stamp::of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return {.bytes = status.st_size, .nanoseconds = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

void Guard::protect(const fs::path& input) {
  const auto identity = identity_of(input);
  if (!identity) return;
  identities_.insert(*identity);
  protect_folders(fs::absolute(input));
  std::error_code fault;
  if (fs::is_symlink(input, fault)) protect_folders(fs::canonical(input, fault));
}

/// Those that its path names, and those that it really lies in.
void Guard::protect_folders(const fs::path& file) {
  if (!folders_.insert(file.parent_path().string()).second) return;
  std::error_code fault;
  for (fs::path folder : {file.parent_path(), fs::canonical(file.parent_path(), fault)}) {
    for (; folder.has_relative_path(); folder = folder.parent_path()) {
      if (const auto identity = identity_of(folder)) identities_.insert(*identity);
    }
  }
}

void Guard::watch(const fs::path& input) {
  if (stamps_.contains(input.string())) return;
  stamps_[input.string()] = Stamp::of(input);
  protect(input);
}

void Guard::protect(const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) protect(input);
}

void Guard::watch(const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) watch(input);
}

bool Guard::covers(const fs::path& path) const {
  const auto identity = identity_of(without_detours(path));
  return identity && identities_.contains(*identity);
}

void Guard::require_free(const fs::path& output, bool force) const {
  const fs::path target = without_detours(output);
  std::error_code fault;
  if (covers(target)) {
    throw InputError(fmt::format("{} {} an input; choose another output", output.string(),
                                 fs::is_directory(target, fault) ? "holds" : "is"));
  }
  if (!force && fs::exists(target, fault))
    throw InputError(output.string() + " exists already; pass --force to replace it");
}

void require_unchanged(const Stamps& stamps) {
  for (const auto& [path, before] : stamps) {
    const Stamp now = Stamp::of(path);
    if (now == before) continue;
    throw MachineError(fmt::format("{} {} while it was being read", path, now == Stamp{} ? "vanished" : "changed"));
  }
}

}  // namespace tomonest::io
