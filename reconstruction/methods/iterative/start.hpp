#pragma once

#include "reconstruction/methods/iterative/setup.hpp"

namespace tomonest {

/// Fills some `slices` of the domain's volume by FDK with a Hann window. So that it reaches all of the domain, the
/// measured views are continued beyond their edges. `held` is what the caller holds of the budgets meanwhile.
void reconstruct_start(const IterativeSetup& setup, const Target& target, const Store& measured, const Store& volume,
                       Range slices, Memory held, Assignment assignment, const Observer& observer);

}  // namespace tomonest
