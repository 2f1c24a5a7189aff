// Ordered subsets with Nesterov's momentum (Kim, Ramani and Fessler, 2015), with Huber's penalty.
#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

#include "reconstruction/methods/solvers/descent.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"

namespace tomonest {
namespace {

/// From zero, so many passes with no penalty show how large the voxels are.
constexpr int kBarePasses = 2;

/// Each subset is far from the last few, in angle.
std::vector<Index> golden_order(Index subsets) {
  std::vector<Index> order(subsets);
  std::iota(order.begin(), order.end(), 0);
  const auto turn = [](Index subset) { return std::fmod(static_cast<double>(subset) * std::numbers::phi, 1); };
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return turn(a) < turn(b); });
  return order;
}

class Regularised : public Solver {
 public:
  Regularised(const Problem& problem, SolverState& state)
      : problem_(problem),
        descent_(problem, state),
        beta_(state.number("beta")),
        delta_(state.number("delta")),
        sigma_(state.number("sigma")),
        subsets_(state.number("subsets", static_cast<double>(problem.groups.size()))),
        speed_(state.number("speed", 1)),
        last_cost_(state.number("last_cost", INFINITY)) {}

  void start() override {
    restart();
    if (descent_.is_at_zero()) {
      for (int i = 0; i < kBarePasses; ++i) pass();
      restart();
    }
    const Penalty suggested = suggest_penalty(problem_);
    beta_ = suggested.beta;
    delta_ = suggested.delta;
    sigma_ = suggested.sigma;
  }

  Iteration pass() override {
    const auto subsets = static_cast<Index>(subsets_);
    Descent::Sums sums;
    for (const Index subset : golden_order(subsets)) {
      std::vector<Range> groups;
      for (Index group = subset; group < std::ssize(problem_.groups); group += subsets)
        groups.push_back(problem_.groups[group]);
      // t' = (1 + sqrt(1 + 4 t^2)) / 2;  z = x' + (t - 1) / t' (x' - x)
      const double next_speed = (1 + std::sqrt(1 + 4 * speed_ * speed_)) / 2;
      const Descent::Sums step = descent_.step(groups, penalty(), (speed_ - 1) / next_speed);
      speed_ = next_speed;
      sums.misfit += step.misfit;
      sums.penalty += step.penalty / subsets_;
      if (std::isnan(sums.misfit + sums.penalty)) break;
    }
    const Iteration done{.residual = rms_ratio(sums.misfit, descent_.measured_squares()),
                         .cost = sums.misfit / 2 + beta_ * sums.penalty,
                         .subsets = subsets};
    if (done.cost > std::exchange(last_cost_, done.cost)) {
      // The momentum has begun to amplify the subsets' disagreement.
      subsets_ = subsets % 2 == 0 ? subsets_ / 2 : 1;
      restart();
    }
    return done;
  }

  Penalty penalty() const override { return {.beta = beta_, .delta = delta_, .sigma = sigma_}; }
  const Store* support() const override { return &descent_.curvature(); }

 private:
  void restart() {
    descent_.restart();
    speed_ = 1;
    last_cost_ = INFINITY;
  }

  const Problem& problem_;
  Descent descent_;
  /// As in Penalty.
  double &beta_, &delta_, &sigma_;
  /// It divides the number of groups.
  double& subsets_;
  /// Nesterov's t.
  double& speed_;
  double& last_cost_;
};

}  // namespace

SolverTraits regularised_traits() {
  return {.arrays = Descent::arrays(),
          .settled = 0.002,
          .most_passes = 100,
          .regularised = true,
          .make = make_solver<Regularised>};
}

}  // namespace tomonest
