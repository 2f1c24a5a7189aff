#pragma once

#include "reconstruction/methods/iterative/domain.hpp"
#include "reconstruction/methods/solvers/solver.hpp"
#include "reconstruction/operators/allotment.hpp"

namespace tomonest {

/// A request with everything worked out that a solver needs of the whole scan.
struct IterativeSetup {
  /// The corrections, and the wanted volume with its mask. The calibration has no stripes yet.
  FdkSetup analytic;
  /// From line integrals to the domain's flat detector, before its rows are cut.
  Preparation preparation;
  Domain domain;
  /// As in Problem, with the place in that order of each of the scan's views.
  std::vector<Range> groups;
  std::vector<Index> places;
  /// Of the domain, with the views in that order.
  RayGeometry geometry;
  SolverTraits traits;

  const Settings& settings() const { return analytic.settings; }
};

/// Checks the request and runs the passes over the data that it needs.
IterativeSetup set_up_iterative(const Request& request, const ProjectionSource& source, const Observer& observer = {});

Target choose_target(const IterativeSetup& setup, const Observer& observer = {}, int local_rank = 0);

/// How a run spends the budgets.
struct IterativePlan {
  /// The target, the slabs and the batch of one projection, the readers, the writers and the bytes.
  Plan outline;
  /// Its stores are the spare views, the traits's volumes, the problem's volume, the measured views and the traits's
  /// views.
  Workload workload;
  Allotment allotment;
  /// The disk that checkpoints take.
  Index checkpoint_bytes = 0;
};

IterativePlan plan_iterative(const IterativeSetup& setup, const Target& target, const ProjectionSource& source,
                             const VolumeSink& sink, const Assignment& assignment = {});

}  // namespace tomonest
