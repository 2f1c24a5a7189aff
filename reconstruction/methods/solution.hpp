#pragma once

#include <functional>
#include <vector>

#include "reconstruction/core/finding.hpp"
#include "reconstruction/core/sink.hpp"
#include "reconstruction/core/tally.hpp"

namespace tomonest {

/// Huber's penalty on the differences of neighbouring voxels, as the data suggest it.
struct Penalty {
  /// Its weight in the cost, with `strength` applied.
  double beta = 0;
  /// Differences below this are smoothed as noise, and those above are kept as edges. In 1/mm.
  double delta = 0;
  /// The noise of a line integral.
  double sigma = 0;
};

/// What a solver tells after each pass over the views.
struct Iteration {
  /// From 1.
  Index pass = 0;
  /// The RMS of the rays' misfit, over that of their measured values. Both are weighted.
  double residual = 0;
  /// What the solver minimises.
  double cost = 0;
  /// The RMS of what the pass changed, over that of the volume. It is taken from a sample of the voxels.
  double change = 0;
  /// The steps into which the pass was cut.
  Index subsets = 1;
  /// `passes: auto` would stop here.
  bool settled = false;
};

/// Returns false to end the run with the volume as it is. `write` puts that volume into a sink.
using OnIteration = std::function<bool(const Iteration&, const std::function<void(VolumeSink&)>& write)>;

/// What a reconstruction found, and measured of itself. FBP has only a tally and findings.
struct Solution {
  std::vector<Iteration> history;
  /// Of those, the passes that an earlier run had made.
  Index resumed_passes = 0;
  /// The time for the others.
  double pass_seconds = 0;
  /// The last pass changed the volume so little that `passes: auto` would stop.
  bool settled = true;
  /// All zero for a method with no penalty.
  Penalty penalty;
  /// Of this process. A solver's back-projection is that of the start.
  Tally tally;
  Findings findings;
};

}  // namespace tomonest
