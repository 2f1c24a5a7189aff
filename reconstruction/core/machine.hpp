#pragma once

#include <filesystem>
#include <optional>

#include "reconstruction/core/index.hpp"

// What the system lets this process use. `root` is where /proc and /sys are looked for.
namespace tomonest {

/// The memory that could still be taken, within each control group that holds the process.
Index available_host_memory(const std::filesystem::path& root = "/");

/// The processors' worth of time that those groups allow, rounded up.
std::optional<Index> cpu_quota(const std::filesystem::path& root = "/");

/// `ulimit -n`.
Index open_file_limit();

}  // namespace tomonest
