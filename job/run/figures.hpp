#pragma once

#include "io/json.hpp"
#include "job/job.hpp"
#include "reconstruction/core/tally.hpp"
#include "reconstruction/estimation/inspection/finding.hpp"
#include "reconstruction/operators/fdk_setup.hpp"
#include "reconstruction/operators/plan.hpp"

// The report of `reconstruct`, which docs/commands.md describes.
namespace tomonest {

/// What is known before the run.
Json describe(const Job& job, const FdkSetup& setup, const Plan& plan, Index disk_bytes);

Json json_of(const Findings& findings);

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
