#pragma once

#include <string>

#include "io/image/image.hpp"

namespace tomonest::io {

/// A TIFF is `head`, the frames' pixels back to back, and `tail`. That is ImageJ's layout, and it gives every pixel a
/// place before any is known, which libtiff cannot.
struct TiffLayout {
  std::string head, tail;
};

/// It is a BigTIFF if it must be.
TiffLayout tiff_layout(const ImageInfo& info, Range frames);

}  // namespace tomonest::io
