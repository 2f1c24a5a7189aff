#pragma once

#include "reconstruction/pipeline/backend.hpp"

namespace tomonest {

/// Reconstructs the plan's slabs. Workers take them in turn, and each is committed to the sink when it is whole.
Tally run(const Problem& problem, const Plan& plan, const ProjectionSource& source, VolumeSink& sink,
          const Observer& observer = {});

}  // namespace tomonest
