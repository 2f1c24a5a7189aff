#pragma once

#include "reconstruction/methods/iterative/domain.hpp"
#include "reconstruction/methods/solvers/solver.hpp"
#include "reconstruction/operators/planner.hpp"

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
  StoreShape shape_of(const SolverTraits::Array& array) const {
    return {array.name, array.kind, array.kind == StoreKind::volume ? domain.grid.size : geometry.view_size()};
  }
  /// What a checkpoint keeps.
  std::vector<StoreShape> kept() const {
    std::vector all{shape_of({"volume"})};
    for (const SolverTraits::Array& array : traits.arrays) {
      if (array.kept) all.push_back(shape_of(array));
    }
    return all;
  }
};

/// Checks the request and runs the passes over the data that it needs.
IterativeSetup set_up_iterative(const Request& request, const ProjectionSource& source, const Observer& observer = {});

/// `observer` must outlive the projectors.
ProjectorMaker projectors_for(const IterativeSetup& setup, Sampling sampling, Target& target, const Observer& observer);
Target choose_target(const IterativeSetup& setup, const Observer& observer = {}, int local_rank = 0);

Plan plan_iterative(const IterativeSetup& setup, const Target& target, const ProjectionSource& source,
                    const VolumeSink& sink, const Assignment& assignment = {});

}  // namespace tomonest
