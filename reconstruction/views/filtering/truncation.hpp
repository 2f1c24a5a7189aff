#pragma once

#include <vector>

#include "reconstruction/views/correction/corrections.hpp"

namespace tomonest {

/// The factors that continue a row past one edge from its last value; empty if the edge sees air. They follow the
/// profile of a uniform cylinder that has `edge_share` of its thickness left at `half_width` pixels from its centre.
std::vector<float> truncation_tail(float edge_share, double half_width, Truncation mode);

}  // namespace tomonest
