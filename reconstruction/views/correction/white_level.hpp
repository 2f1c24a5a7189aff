#pragma once

#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

/// The counts of air: the 98th percentile of 8 x 8 means in a sample of views. The means keep noise from raising it.
double estimate_white_level(const ProjectionSource& source, const PixelRegion& region);

/// For each view, the factor that makes the mean transmission of `air` 1.
std::vector<float> air_gains(const ProjectionSource& source, const PixelRules& rules, const PixelRegion& air,
                             const Observer& observer);

}  // namespace tomonest
