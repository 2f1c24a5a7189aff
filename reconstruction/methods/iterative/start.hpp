#pragma once

#include "reconstruction/methods/iterative/setup.hpp"

namespace tomonest {

/// Fills some `slices` of the domain's volume by FBP with a Hann window. So that it reaches all of the domain, the
/// measured views are continued beyond their edges. `held` is what the caller holds of the budgets meanwhile.
void reconstruct_start(const IterativeSetup& setup, const Plan& plan, const Store& measured, const Store& volume,
                       Range slices, Memory held, const Observer& observer);

}  // namespace tomonest
