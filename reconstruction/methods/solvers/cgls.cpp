// Conjugate gradients on the normal equations A' W A x = A' W y, from x = 0.
#include <utility>

#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {
namespace {

class Cgls : public Solver {
 public:
  Cgls(const Problem& problem, std::vector<Store> stores)
      : problem_(problem),
        devices_(problem.devices),
        direction_(std::move(stores[0])),
        gradient_(std::move(stores[1])),
        fitted_(std::move(stores[2])),
        projected_(std::move(stores[3])),
        all_views_(problem.measured.box().z),
        measured_squares_(problem.measured_squares()) {}

  void start() override {
    devices_.on_volumes(Fill{}, {direction_});
    devices_.on_views(Fill{}, {fitted_}, all_views_);
    turn();
  }

  void resume(std::span<const double> numbers) override { gradient_squares_ = numbers[0]; }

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

  std::vector<double> numbers() const override { return {gradient_squares_}; }
  std::vector<Kept> kept() const override { return {{problem_.volume}, {direction_}, {fitted_, StoreKind::views}}; }

 private:
  /// Finds the next direction, and returns the weighted sum of the squared misfits.
  double turn() {
    // g = A' W (A x - y)
    const double misfit = problem_.back_project(
        problem_.groups, [&](Range /*group*/) { return fitted_; }, 1, gradient_);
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
  double gradient_squares_ = 0;
};

std::unique_ptr<Solver> make_cgls(const Problem& problem, std::vector<Store> stores) {
  return std::make_unique<Cgls>(problem, std::move(stores));
}

}  // namespace

SolverTraits cgls_traits() {
  // On noisy data it is best after a few passes, and then fits the noise.
  return {.volumes = 2,
          .views = 2,
          .kept_volumes = 2,
          .kept_views = 1,
          .settled = 0.002,
          .most_passes = 15,
          .make = make_cgls};
}

}  // namespace tomonest
