#pragma once

#include "reconstruction/methods/solvers/problem.hpp"

namespace tomonest {

/// Sets the problem's volume to the adjoint of the rays' votes for air. Returns the value from which a voxel is air.
/// docs/iterative.md has the rule.
float back_project_air(const Problem& problem);

}  // namespace tomonest
