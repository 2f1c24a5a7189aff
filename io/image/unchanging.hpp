#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// Once one of the image's files has changed, reading throws a MachineError. New pixels must not meet an old header.
std::unique_ptr<Image> unchanging(std::unique_ptr<Image> image);

}  // namespace tomonest::io
