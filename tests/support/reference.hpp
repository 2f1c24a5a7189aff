#pragma once

#include <vector>

#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest::test {

/// Textbook FDK for a full, even circle: serial, in float64, with the ramp as a direct convolution and no mask.
/// It shares no code with the back ends, so that it can disagree with them.
std::vector<float> reference_fdk(const CircularGeometry& geometry, Index columns, Index rows,
                                 const std::vector<float>& projections, const Grid& grid);

}  // namespace tomonest::test
