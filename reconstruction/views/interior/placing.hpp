#pragma once

#include "reconstruction/core/source.hpp"
#include "reconstruction/views/correction/pixel.hpp"
#include "reconstruction/views/interior/trimming.hpp"

namespace tomonest {

/// Fits the place of a cylinder to a few of the views, which `binned` describes. Throws an InputError if no cylinder
/// of that diameter could give them.
LargerSample place_sample(double diameter_mm, const ProjectionSource& source, const PixelRules& rules,
                          const Scan& binned);

}  // namespace tomonest
