#pragma once

#include "reconstruction/methods/reconstruct.hpp"
#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {

/// A solver, pass by pass. Processes share each pass, through files in the context's folder.
std::unique_ptr<Reconstructor> make_iterative(SolverTraits traits, const GridRequest& grid, const Settings& settings);

}  // namespace tomonest
