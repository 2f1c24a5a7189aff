#pragma once

#include <memory>

#include "io/image/image.hpp"

namespace tomonest::io {

/// The views of a stack whose frames are sinograms: its rows and its frames change places.
std::unique_ptr<Image> views_of_sinograms(std::shared_ptr<const Image> sinograms);

}  // namespace tomonest::io
