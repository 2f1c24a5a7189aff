#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// One grey picture or a stack of equal ones, in any layout and compression that libtiff reads.
std::unique_ptr<Image> open_tiff(const fs::path& path);

}  // namespace tomonest::io
