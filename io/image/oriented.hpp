#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// With the orientation that it states applied to each frame.
std::unique_ptr<Image> oriented(std::unique_ptr<Image> image);

}  // namespace tomonest::io
