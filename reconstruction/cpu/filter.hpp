#pragma once

#include "reconstruction/correction/host_pass.hpp"
#include "reconstruction/cpu/sizes.hpp"
#include "reconstruction/pipeline/problem.hpp"

namespace tomonest::cpu {

/// Corrects, weights and ramp-filters rows `window` of one view into `out`, which has a ViewLayout.
/// Returns the pixels repaired in the rows `counted`.
Index filter_view(const Problem& problem, const RawRows& raw, Index view, Range window, Range counted, float* out);

}  // namespace tomonest::cpu
