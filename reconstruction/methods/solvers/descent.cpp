#include "reconstruction/methods/solvers/descent.hpp"

#include <algorithm>

namespace tomonest {
namespace {

/// Of the largest curvature. Where rays only graze a voxel, the strips' taps may add up to nearly nothing.
constexpr float kLeastCurvature = 1e-3F;

}  // namespace

Descent::Descent(const Problem& problem, SolverState& state)
    : problem_(problem),
      ahead_(state.stores.at("ahead")),
      gradient_(state.stores.at("gradient")),
      curvature_(state.stores.at("curvature")),
      peak_(state.number("peak")) {
  if (state.stores.contains("lengths")) lengths_ = state.stores.at("lengths");
  // d = A' W A 1
  problem.devices.on_volumes(Fill{1}, {ahead_});
  const auto project_ones = [&](Range group) {
    Store out = lengths_.value_or(problem.spare_for(group));
    problem.transform.forward(ahead_, out, group, 1);
    return out;
  };
  problem.back_project(problem.groups, project_ones, 0, curvature_, lengths());
  least_stiffness_ = kLeastCurvature * problem.devices.on_volumes(Measure{}, {curvature_}).peak;
  measured_squares_ = problem.measured_squares(lengths());
}

void Descent::restart() {
  const Copy within_bounds{.least = least(), .mask = problem_.mask()};
  peak_ = problem_.devices.on_volumes(within_bounds, {ahead_, problem_.volume}).peak;
  problem_.devices.on_volumes(within_bounds, {problem_.volume, ahead_});
}

Descent::Sums Descent::step(const std::vector<Range>& groups, const Penalty& penalty, double momentum) {
  // g = A' W (A z - y), over these views
  const auto project = [&](Range group) {
    problem_.transform.forward(ahead_, problem_.spare_for(group), group, static_cast<float>(peak_));
    return problem_.spare_for(group);
  };
  const double misfit = problem_.back_project(groups, project, 1, gradient_, lengths());

  // x = max(0, z - (all views / these views g + beta sum clamp(z_i - z_j)) / (d + 2 beta neighbours))
  Index views = 0;
  for (const Range group : groups) views += group.size();
  const auto [x, y, z] = problem_.geometry.grid().size;
  const int neighbours = z > 1 ? 6 : 4;
  const Descend descend{.size = {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)},
                        .mask = problem_.mask(),
                        .gain = static_cast<float>(problem_.geometry.system.view_count()) / static_cast<float>(views),
                        .beta = static_cast<float>(penalty.beta),
                        .delta = static_cast<float>(penalty.delta),
                        .stiffness = std::max(static_cast<float>(2 * neighbours * penalty.beta), least_stiffness_),
                        .momentum = static_cast<float>(momentum),
                        .least = least()};
  const Totals totals = problem_.devices.on_volumes(descend, {ahead_, gradient_, curvature_, problem_.volume});
  std::swap(ahead_, gradient_);
  peak_ = totals.peak;
  return {.misfit = misfit, .penalty = totals.sum.value()};
}

}  // namespace tomonest
