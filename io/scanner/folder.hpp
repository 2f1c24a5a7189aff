#pragma once

#include "io/scanner/draft.hpp"

namespace tomonest::io {

/// The files in a folder and in the folders directly inside it, in natural order, without hidden ones.
std::vector<fs::path> files_near(const fs::path& folder);

/// Tells projections, flats and darks apart among `files`, by name, count and size, and sets their keys.
/// Flats and darks may also be among `neighbours`. Returns the number of projections.
Index draft_images(const std::vector<fs::path>& files, Draft& draft, const std::vector<fs::path>& neighbours = {});

/// The files among these whose names or folders call them flats, one of each series, in whatever format they are.
std::vector<std::string> flats_by_name(const std::vector<fs::path>& files);

/// For images with no scanner's file. `path` is for messages.
void draft_plain(const fs::path& path, const std::vector<fs::path>& files, Draft& draft);

}  // namespace tomonest::io
