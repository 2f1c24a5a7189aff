#pragma once

#include <array>
#include <string>

#include "reconstruction/estimation/axis/alignment.hpp"
#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/views/correction/calibration.hpp"

namespace tomonest {

/// Finds the axis from rays that were measured twice, from opposite sides.
Alignment align(const ProjectionSource& source, const CircularGeometry& geometry, const Corrections& corrections,
                Unknowns unknowns = {}, const Observer& observer = {});

}  // namespace tomonest
