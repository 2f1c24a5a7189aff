// Ordered subsets with Nesterov's momentum (Kim, Ramani and Fessler, 2015), with Huber's penalty.
#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

#include "reconstruction/methods/solvers/descent.hpp"
#include "reconstruction/methods/solvers/penalty.hpp"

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
  Regularised(const Problem& problem, std::vector<Store> stores)
      : problem_(problem), descent_(problem, std::move(stores)), subsets_(std::ssize(problem.groups)) {}

  void start() override {
    restart();
    if (descent_.peak == 0) {
      for (int i = 0; i < kBarePasses; ++i) pass();
      restart();
    }
    penalty_ = suggest_penalty(problem_);
  }

  void resume(std::span<const double> numbers) override {
    penalty_ = {.beta = numbers[0], .delta = numbers[1], .sigma = numbers[2]};
    subsets_ = static_cast<Index>(numbers[3]);
    speed_ = numbers[4];
    last_cost_ = numbers[5];
    descent_.peak = static_cast<float>(numbers[6]);
  }

  std::vector<double> numbers() const override {
    return {penalty_.beta, penalty_.delta, penalty_.sigma, static_cast<double>(subsets_),
            speed_,        last_cost_,     descent_.peak};
  }

  Iteration pass() override {
    Descent::Sums sums;
    for (const Index subset : golden_order(subsets_)) {
      std::vector<Range> groups;
      for (Index group = subset; group < std::ssize(problem_.groups); group += subsets_)
        groups.push_back(problem_.groups[group]);
      // t' = (1 + sqrt(1 + 4 t^2)) / 2;  z = x' + (t - 1) / t' (x' - x)
      const double next_speed = (1 + std::sqrt(1 + 4 * speed_ * speed_)) / 2;
      const Descent::Sums step = descent_.step(groups, penalty_, (speed_ - 1) / next_speed);
      speed_ = next_speed;
      sums.misfit += step.misfit;
      sums.penalty += step.penalty / static_cast<double>(subsets_);
      if (std::isnan(sums.misfit + sums.penalty)) break;
    }
    const Iteration done{.residual = rms_ratio(sums.misfit, descent_.measured_squares()),
                         .cost = sums.misfit / 2 + penalty_.beta * sums.penalty,
                         .subsets = subsets_};
    if (done.cost > std::exchange(last_cost_, done.cost)) {
      // The momentum has begun to amplify the subsets' disagreement.
      subsets_ = subsets_ % 2 == 0 ? subsets_ / 2 : 1;
      restart();
    }
    return done;
  }

  std::vector<Kept> kept() const override { return {{problem_.volume}, {descent_.ahead()}}; }
  Penalty penalty() const override { return penalty_; }
  const Store* support() const override { return &descent_.curvature(); }

 private:
  void restart() {
    descent_.restart();
    speed_ = 1;
    last_cost_ = INFINITY;
  }

  const Problem& problem_;
  Descent descent_;
  Penalty penalty_;
  /// It divides the number of groups.
  Index subsets_;
  /// Nesterov's t.
  double speed_ = 1;
  double last_cost_ = INFINITY;
};

std::unique_ptr<Solver> make_regularised(const Problem& problem, std::vector<Store> stores) {
  return std::make_unique<Regularised>(problem, std::move(stores));
}

}  // namespace

SolverTraits regularised_traits() {
  return {.volumes = 3,
          .kept_volumes = 2,
          .settled = 0.002,
          .most_passes = 100,
          .bears_strips = true,
          .make = make_regularised};
}

}  // namespace tomonest
