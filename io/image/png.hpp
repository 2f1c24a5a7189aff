#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// A grey picture of 8 or 16 bits. Colour channels are accepted where they are equal.
std::unique_ptr<Image> open_png(const fs::path& path);

/// `rgb` holds three bytes a pixel, row by row.
void save_png(const fs::path& path, const std::uint8_t* rgb, Index columns, Index rows);

}  // namespace tomonest::io
