#pragma once

#include "reconstruction/methods/iterative/setup.hpp"

namespace tomonest {

/// Plans a solver's Stores and its X-ray transform, beside room to load the scan and to write the volume.
Plan plan_iterative(const IterativeSetup& setup, const ProjectorMaker& make_projector, const Target& target,
                    const VolumeSink& sink, Assignment assignment);

}  // namespace tomonest
