#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// False for anything else, also for a file that is not there.
bool is_grey_png(const fs::path& path);

/// `rgb` holds three bytes a pixel, row by row.
void save_png(const fs::path& path, const std::uint8_t* rgb, Index columns, Index rows);

}  // namespace tomonest::io
