#pragma once

#include "reconstruction/core/work_folder.hpp"
#include "reconstruction/fdk.hpp"
#include "reconstruction/methods/solution.hpp"

namespace tomonest {

/// Reconstructs by the request's `method`, which is not `fbp`. The sink holds `resolve_grid(request)`. What the budgets
/// cannot hold goes to `folder`; with none, that is an error.
Solution iterative(const Request& request, const ProjectionSource& source, VolumeSink& sink,
                   const Observer& observer = {}, const OnIteration& on_iteration = nullptr,
                   WorkFolder* folder = nullptr);

}  // namespace tomonest
