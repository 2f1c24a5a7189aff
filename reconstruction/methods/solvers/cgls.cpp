// Conjugate gradients on the normal equations A' W A x = A' W y.
#include <utility>

#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {
namespace {

class Cgls : public Solver {
 public:
  Cgls(const Problem& problem, SolverState& state)
      : problem_(problem),
        devices_(problem.devices),
        direction_(state.stores.at("direction")),
        gradient_(state.stores.at("gradient")),
        fitted_(state.stores.at("fitted")),
        projected_(state.stores.at("projected")),
        all_views_(problem.measured.box().z),
        measured_squares_(problem.measured_squares()),
        gradient_squares_(state.number("gradient_squares")) {}

  void start() override {
    devices_.on_volumes(Fill{}, {direction_});
    problem_.confine(problem_.volume);
    if (devices_.on_volumes(Measure{}, {problem_.volume}).peak == 0)
      devices_.on_views(Fill{}, {fitted_}, all_views_);
    else
      problem_.transform.forward(problem_.volume, fitted_, all_views_);
    turn();
  }

  Iteration pass() override {
    // q = A p;  alpha = |g|^2 / (q' W q)
    problem_.transform.forward(direction_, projected_, all_views_);
    ExactSum curvature;
    for (const Range group : problem_.groups) curvature.merge(problem_.weigh(projected_, 0, group).sum);
    const auto alpha = static_cast<float>(curvature.value() == 0 ? 0 : gradient_squares_ / curvature.value());
    // x += alpha p;  A x += alpha q
    const double volume_squares = devices_.on_volumes(Combine{.add = alpha}, {problem_.volume, direction_}).sum.value();
    devices_.on_views(Combine{.add = alpha}, {fitted_, projected_}, all_views_);
    const double misfit = turn();
    return {.residual = rms_ratio(misfit, measured_squares_), .cost = std::isnan(volume_squares) ? NAN : misfit / 2};
  }

 private:
  /// Finds the next direction, and returns the weighted sum of the squared misfits.
  double turn() {
    // g = A' W (A x - y)
    const double misfit = problem_.back_project([&](Range /*group*/) { return fitted_; }, 1, gradient_);
    problem_.confine(gradient_);
    // p = -g + |g|^2 / |g before|^2 p
    const double before = std::exchange(gradient_squares_, devices_.on_volumes(Measure{}, {gradient_}).sum.value());
    const auto keep = static_cast<float>(before == 0 ? 0 : gradient_squares_ / before);
    devices_.on_volumes(Combine{.keep = keep, .add = -1}, {direction_, gradient_});
    return misfit;
  }

  const Problem& problem_;
  DeviceGroup& devices_;
  Store direction_, gradient_;
  /// A x and A p.
  Store fitted_, projected_;
  Range all_views_;
  double measured_squares_;
  double& gradient_squares_;
};

}  // namespace

SolverTraits cgls_traits() {
  return {.arrays = {{.name = "direction", .kept = true, .has_margins = true},
                     {.name = "gradient"},
                     {.name = "fitted", .kind = StoreKind::views, .kept = true},
                     {.name = "projected", .kind = StoreKind::views}},
          .settled = 0.002,
          .settled_means = 0.002,
          .most_passes = 15,
          .fits_noise = true,
          .bounded = false,
          .make = make_solver<Cgls>};
}

}  // namespace tomonest
