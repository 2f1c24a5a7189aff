#pragma once

#include <vector>

#include "reconstruction/core/finding.hpp"
#include "reconstruction/core/tally.hpp"
#include "reconstruction/methods/solvers/iteration.hpp"

namespace tomonest {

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
