#pragma once

#include "reconstruction/methods/solvers/iteration.hpp"
#include "reconstruction/methods/solvers/problem.hpp"

namespace tomonest {

/// From the noise of the measured views, and the size of the voxels in the problem's volume. docs/iterative.md has the
/// rule.
Penalty suggest_penalty(const Problem& problem);

/// Problem::trusted for `weights: counts`: the median ray through the object. Brighter rays gain nothing by their
/// photons, because those that graze an edge err more by the voxels' coarseness than by noise.
float suggest_trusted(const Store& measured);

}  // namespace tomonest
