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
/// Of the suggested weight. Under a lighter penalty, noise would be kept.
constexpr double kMostEasing = 0.25;
/// From here on, the penalty holds back more structure than noise.
constexpr double kMostPull = 2;
/// Of the pull a pass earlier.
constexpr double kSteadyPull = 0.9;
/// The cost is that of z, which momentum carries past a bound. So against a support or an upper bound it wavers, while
/// the volume still gains, and only a rise by this factor counts.
constexpr double kMostRise = 1.02;
/// Nesterov's t. The momentum is then that of about 15 steps.
constexpr double kMostSpeedPastPrior = 30;

/// Each subset is far from the last few, in angle.
std::vector<Index> golden_order(Index subsets) {
  std::vector<Index> order(subsets);
  std::iota(order.begin(), order.end(), 0);
  const auto turn = [&](Index subset) {
    return std::fmod(static_cast<double>(phase_of(subset, subsets)) * std::numbers::phi, 1);
  };
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return turn(a) < turn(b); });
  return order;
}

class Regularised : public Solver {
 public:
  Regularised(const Problem& problem, SolverState& state)
      : problem_(problem),
        descent_(problem, state),
        beta_(state.number("beta")),
        suggested_beta_(state.number("suggested_beta")),
        next_beta_(state.number("next_beta")),
        last_pull_(state.number("last_pull", INFINITY)),
        calming_(state.number("calming")),
        delta_(state.number("delta")),
        sigma_(state.number("sigma")),
        subsets_(state.number("subsets", static_cast<double>(problem.groups.size()))),
        speed_(state.number("speed", 1)),
        momentum_(state.number("momentum")),
        least_cost_(state.number("last_cost", INFINITY)) {}

  void start() override {
    const bool has_start = descent_.start();
    if (problem_.prior) return;
    if (!has_start) {
      for (int i = 0; i < kBarePasses; ++i) pass();
      restart();
    }
    const Penalty suggested = suggest_penalty(problem_);
    beta_ = suggested_beta_ = next_beta_ = suggested.beta;
    delta_ = suggested.delta;
    sigma_ = suggested.sigma;
  }

  Iteration pass() override {
    if (std::exchange(beta_, next_beta_) != next_beta_) {
      subsets_ = static_cast<double>(problem_.groups.size());
      restart();
    }
    const auto subsets = static_cast<Index>(subsets_);
    Descent::Sums sums;
    const std::vector<Index> order = golden_order(subsets);
    descent_.look_ahead(momentum_);
    for (const Index subset : order) {
      const Range groups = share_of({0, std::ssize(problem_.groups)}, subset, subsets);
      // t' = (1 + sqrt(1 + 4 t^2)) / 2;  z = x' + (t - 1) / t' (x' - x)
      const double next_speed = (1 + std::sqrt(1 + 4 * speed_ * speed_)) / 2;
      momentum_ = (std::exchange(speed_, next_speed) - 1) / next_speed;
      const Descent::Sums step =
          descent_.step(problem_.groups[groups.begin] | problem_.groups[groups.end - 1], penalty(),
                        subset == order.back() ? std::nullopt : std::optional(momentum_));
      for (Index group = groups.begin; group < groups.end; ++group) problem_.on_group();
      sums.misfit += step.misfit;
      sums.penalty += step.penalty / subsets_;
      if (std::isnan(sums.misfit + sums.penalty)) break;
    }
    const Iteration done{.residual = rms_ratio(sums.misfit, descent_.measured_squares()),
                         .cost = sums.misfit / 2 + beta_ * sums.penalty,
                         .subsets = subsets};
    if (problem_.prior && std::isfinite(done.cost)) {
      problem_.prior();
      descent_.bound();
      // A denoiser lowers no cost that could be watched, and momentum undoes its work. Only a wedge needs some.
      speed_ = std::min(speed_, kMostSpeedPastPrior);
      if (!problem_.lacks_wedge) restart();
    } else if (done.cost > (problem_.is_confined() ? kMostRise : 1) * least_cost_) {
      // The momentum has begun to amplify the subsets' disagreement.
      subsets_ = subsets % 2 == 0 ? subsets_ / 2 : 1;
      restart();
    } else {
      least_cost_ = std::min(least_cost_, done.cost);
    }
    return done;
  }

  /// Morozov's principle: what the penalty holds back must be no more than noise. More is the sample's fine structure.
  bool reconsider(bool still) override {
    if (beta_ == 0) return false;
    const double pull = excess_pull(problem_, delta_, beta_ / suggested_beta_);
    const double before = std::exchange(last_pull_, pull);
    if (std::exchange(calming_, 0) == 0) {
      // While the start's noise is being removed, or structure is coming back, the pull falls.
      if (pull < kSteadyPull * before) return beta_ < suggested_beta_;
      if (!still || pull < kMostPull || beta_ <= kMostEasing * suggested_beta_) return false;
      // Momentum amplifies the subsets' disagreement, which the penalty pulls on too. So a pass without it decides.
      calming_ = 1;
      restart();
      return true;
    }
    if (pull < kMostPull) return false;
    // The pull grows with a power of the weight between 1, where structure is flattened, and 2, where all are edges.
    next_beta_ = std::max(beta_ / std::pow(pull, 0.75), kMostEasing * suggested_beta_);
    last_pull_ = INFINITY;
    return true;
  }

  Penalty penalty() const override { return {.beta = beta_, .delta = delta_, .sigma = sigma_}; }
  void clear_unmet() override { descent_.clear_unmet(); }

 private:
  void restart() {
    speed_ = 1;
    momentum_ = 0;
    least_cost_ = INFINITY;
  }

  const Problem& problem_;
  Descent descent_;
  /// As in Penalty.
  double& beta_;
  /// The weight at the start, and in the next pass.
  double &suggested_beta_, &next_beta_;
  /// As `excess_pull` gave it after the pass before.
  double& last_pull_;
  /// 1 during a pass that is to confirm the pull.
  double& calming_;
  double &delta_, &sigma_;
  /// It divides the number of groups.
  double& subsets_;
  /// Nesterov's t, and the momentum of the next step's z.
  double &speed_, &momentum_;
  /// Since the momentum last started.
  double& least_cost_;
};

}  // namespace

SolverTraits regularised_traits() {
  // Of 256 grey levels, that is two in single voxels, and a half in what the eye sees as a shade.
  return {.arrays = Descent::arrays(),
          .settled = 0.008,
          .settled_means = 0.002,
          .most_passes = 100,
          .regularised = true,
          .make = make_solver<Regularised>};
}

}  // namespace tomonest
