#pragma once

#include "io/json.hpp"
#include "job/job.hpp"
#include "reconstruction/methods/reconstruct.hpp"

// The report of `reconstruct`, which docs/commands.md describes.
namespace tomonest {

/// What is known before the run.
Json describe(const Job& job, const PreparedScan& scan, const Outline& outline, const Plan& plan, Index output_bytes);

/// What the run adds to that.
Json json_of(const Solution& solution, const Settings& settings);

/// What one run did.
struct RunFigures {
  Tally tally;
  Index slices = 0;
  int processes = 1;
  double setup_seconds = 0;
  double seconds = 0;
  /// A solver's.
  Index passes = 0;
  double pass_seconds = 0;
};

/// `report` is as `describe` made it.
Json with_figures(Json report, const RunFigures& figures);

}  // namespace tomonest
