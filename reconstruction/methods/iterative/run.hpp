#pragma once

#include "reconstruction/methods/iterative/setup.hpp"
#include "reconstruction/methods/reconstruct.hpp"

namespace tomonest {

/// Loads the scan, solves, and writes this process's share of the volume. It goes on from the folder's checkpoint, if
/// there is one.
Solution run_iterative(const IterativeSetup& setup, const ProjectorMaker& make_projector, const Plan& plan,
                       VolumeSink& sink, const RunContext& context);

}  // namespace tomonest
