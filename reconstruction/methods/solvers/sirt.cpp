// SIRT: steps over all views at once, with each ray weighted by one over its length.
#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {
namespace {

class Sirt : public Solver {
 public:
  Sirt(const Problem& problem, SolverState& state)
      : problem_(problem),
        gradient_(state.stores.at("gradient")),
        curvature_(state.stores.at("curvature")),
        lengths_(state.stores.at("lengths")),
        peak_(state.number("peak")) {
    // d = A' W A 1
    problem.devices.on_volumes(Fill{1}, {gradient_});
    problem.transform.forward(gradient_, lengths_, lengths_.box().z, 1);
    problem.back_project([&](Range /*group*/) { return lengths_; }, 0, curvature_, lengths_);
    stiffness_ = kLeastCurvature * problem.devices.on_volumes(Measure{}, {curvature_}).peak;
    measured_squares_ = problem.measured_squares(lengths_);
  }

  void start() override { peak_ = problem_.bound_volume(); }

  Iteration pass() override {
    // g = A' W (A x - y)
    const auto project = [&](Range group) {
      problem_.transform.forward(problem_.volume, problem_.residual_for(group), group, static_cast<float>(peak_));
      return problem_.residual_for(group);
    };
    const double misfit = problem_.back_project(project, 1, gradient_, lengths_);
    problem_.confine(gradient_);
    // x = x - g / d, within the limits
    const Totals totals = problem_.devices.on_volumes(Relax{.stiffness = stiffness_, .limits = problem_.limits()},
                                                      {problem_.volume, gradient_, curvature_});
    peak_ = totals.peak;
    // The sum is 0, or NaN.
    return {.residual = rms_ratio(misfit, measured_squares_), .cost = misfit / 2 + totals.sum.value()};
  }

 private:
  const Problem& problem_;
  Store gradient_, curvature_, lengths_;
  /// The largest size of a voxel.
  double& peak_;
  float stiffness_ = 0;
  double measured_squares_ = 0;
};

}  // namespace

SolverTraits sirt_traits() {
  // Its steps are short, so a small change is no sign that it is near its end.
  return {.arrays = {{.name = "gradient", .has_margins = true},
                     {.name = "curvature"},
                     {.name = "lengths", .kind = StoreKind::views}},
          .settled = 0.0005,
          .settled_means = 0.0005,
          .most_passes = 300,
          .make = make_solver<Sirt>};
}

}  // namespace tomonest
