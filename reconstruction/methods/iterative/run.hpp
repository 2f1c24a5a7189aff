#pragma once

#include "reconstruction/methods/iterative/setup.hpp"
#include "reconstruction/methods/iterative/solution.hpp"

namespace tomonest {

/// Whom a run works with, and for.
struct RunContext {
  Cluster& cluster;
  /// As it was planned with.
  Assignment assignment;
  /// For what the budgets do not hold, and for checkpoints. It may be null.
  WorkFolder* folder = nullptr;
  const Observer& observer;
  OnIteration on_iteration;
};

/// Loads the scan, solves, and writes this process's share of the volume. It goes on from the folder's checkpoint, if
/// there is one. `request` is the one that was set up. Rank 0 inspects the scan, and warns of what is wrong with it.
Solution run_iterative(const Request& request, const IterativeSetup& setup, const Plan& plan,
                       const ProjectionSource& source, VolumeSink& sink, const RunContext& context);

}  // namespace tomonest
