#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/config/document.hpp"

namespace tomonest::io {

/// Changes keys, each "section.key", in a config file, and keeps its comments and layout. Where the layout does not
/// allow that, the file is written anew, and the old one is kept under the name that this returns.
fs::path edit_config(const fs::path& path, const std::vector<std::pair<std::string, Node>>& values);

}  // namespace tomonest::io
