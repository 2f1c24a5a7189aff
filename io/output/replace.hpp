#pragma once

#include "io/guard/guard.hpp"

// What --force may replace: the file that was named, and other files or folders only if they are a volume of ours.
namespace tomonest::io {

/// The files and folders that a volume of this name would replace, as they are now.
std::vector<fs::path> files_of_output(const fs::path& output);

/// Throws an InputError unless a volume may be written to `output`.
void require_free_volume(const fs::path& output, const Guard& guard, bool force);

/// The same for a picture. One that we drew earlier is replaced without `force`.
void require_free_picture(const fs::path& output, const Guard& guard, bool force);

}  // namespace tomonest::io
