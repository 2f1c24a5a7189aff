#pragma once

#include "io/scanner/draft.hpp"

namespace tomonest::io {

/// Fills a draft from a scanner's file, from a folder that holds one, or from a folder of images.
void draft_scan(const fs::path& scan, Draft& draft);

struct ScanPart {
  fs::path log;
  /// As in "01".
  std::string number;
};

/// The parts of a stacked scan, if `scan` is its folder or the log of the whole. Otherwise none.
std::vector<ScanPart> parts_of_stack(const fs::path& scan);

/// The files that it knows, as in "Nikon .xtekct, Bruker .log".
std::string scanner_files();

}  // namespace tomonest::io
