#pragma once

#include "io/scanner/draft.hpp"

namespace tomonest::io {

/// Fills a draft from a scanner's file, from a folder that holds one, or from a folder of images.
void draft_scan(const fs::path& scan, Draft& draft);

/// The files that it knows, as in "Nikon .xtekct, Bruker .log".
std::string scanner_files();

}  // namespace tomonest::io
