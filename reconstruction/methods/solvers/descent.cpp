#include "reconstruction/methods/solvers/descent.hpp"

#include <algorithm>

namespace tomonest {

Descent::Descent(const Problem& problem, SolverState& state)
    : problem_(problem),
      change_(state.stores.at("change")),
      curvature_(state.stores.at("curvature")),
      spare_(state.stores.contains("spare") ? state.stores.at("spare") : Store()),
      peak_(state.number("peak")),
      measured_squares_(problem.measured_squares()) {
  // d = A' W A 1
  problem.devices.on_volumes(Fill{}, {curvature_});
  const AddCurvature add{.width = static_cast<int>(problem.geometry.grid().size[0])};
  for (const Range group : problem.groups) {
    const Store lengths = problem.residual_for(group);
    problem.transform.forward_ones(lengths, group);
    const float peak = problem.weigh(lengths, 0, group).peak;
    least_stiffness_ =
        kLeastCurvature * problem.transform.adjoint_into(lengths, group, peak, add, {curvature_, {}}).peak;
    problem.on_group();
  }
}

bool Descent::start() {
  problem_.devices.on_volumes(Fill{}, {change_});
  bound();
  return peak_ > 0;
}

void Descent::look_ahead(double momentum) {
  momentum_ = static_cast<float>(momentum);
  if (momentum_ != 0) peak_ = problem_.devices.on_volumes(Extrapolate{momentum_}, {problem_.volume, change_}).peak;
}

Descent::Sums Descent::step(Range views, const Penalty& penalty, std::optional<double> momentum) {
  const Store& ahead = is_in_spare_ ? spare_ : problem_.volume;
  const Store next = is_in_spare_ ? problem_.volume : momentum ? spare_ : Store();
  is_in_spare_ = !is_in_spare_ && !next.box().empty();

  // r = W (A z - y), over these views
  const Store residual = problem_.residual_for(views);
  problem_.transform.forward(ahead, residual, views, static_cast<float>(peak_));
  const Totals weighed = problem_.weigh(residual, 1, views);

  // x = z - (all views / these views A' r + beta sum clamp(z_i - z_j)) / (d + 2 beta neighbours), within the limits
  const auto [x, y, z] = problem_.geometry.grid().size;
  const int neighbours = z > 1 ? 6 : 4;
  const Descend descend{
      .size = {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)},
      .mask = problem_.mask(),
      .gain = static_cast<float>(problem_.geometry.system.view_count()) / static_cast<float>(views.size()),
      .beta = static_cast<float>(penalty.beta),
      .delta = static_cast<float>(penalty.delta),
      .stiffness = std::max(static_cast<float>(2 * neighbours * penalty.beta), least_stiffness_),
      .last_momentum = momentum_,
      .momentum = static_cast<float>(momentum.value_or(0)),
      .limits = problem_.limits()};
  const Totals totals = problem_.transform.adjoint_into(residual, views, weighed.peak, descend,
                                                        {ahead, next, change_, curvature_, problem_.support});
  momentum_ = descend.momentum;
  peak_ = totals.peak;
  return {.misfit = weighed.sum.value(), .penalty = totals.sum.value()};
}

}  // namespace tomonest
