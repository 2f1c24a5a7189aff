#pragma once

#include "io/scanner/draft.hpp"

namespace tomonest::io {

/// The files in a folder and in the folders directly inside it, in natural order, without hidden ones.
std::vector<fs::path> files_near(const fs::path& folder);

/// Tells projections, flats and darks apart among `files`, by name, count and size, and sets their keys.
/// Returns the number of projections.
Index draft_images(const std::vector<fs::path>& files, Draft& draft);

/// For images with no scanner's file. `path` is for messages.
void draft_plain(const fs::path& path, const std::vector<fs::path>& files, Draft& draft);

}  // namespace tomonest::io
