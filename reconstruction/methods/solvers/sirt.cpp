// SIRT: steps over all views at once, with each ray weighted by one over its length, from x = 0.
#include "reconstruction/methods/solvers/descent.hpp"

namespace tomonest {
namespace {

class Sirt : public Solver {
 public:
  Sirt(const Problem& problem, std::vector<Store> stores) : problem_(problem), descent_(problem, std::move(stores)) {}

  void start() override { descent_.restart(); }
  void resume(std::span<const double> numbers) override { descent_.peak = static_cast<float>(numbers[0]); }

  Iteration pass() override {
    const Descent::Sums sums = descent_.step(problem_.groups, {}, 0);
    // The penalty is 0, or NaN.
    return {.residual = rms_ratio(sums.misfit, descent_.measured_squares()), .cost = sums.misfit / 2 + sums.penalty};
  }

  std::vector<double> numbers() const override { return {descent_.peak}; }
  std::vector<Kept> kept() const override { return {{problem_.volume}, {descent_.ahead()}}; }

 private:
  const Problem& problem_;
  Descent descent_;
};

std::unique_ptr<Solver> make_sirt(const Problem& problem, std::vector<Store> stores) {
  return std::make_unique<Sirt>(problem, std::move(stores));
}

}  // namespace

SolverTraits sirt_traits() {
  // Its steps are short, so a small change is no sign that it is near its end.
  return {.volumes = 3,
          .views = 1,
          .kept_volumes = 2,
          .settled = 0.0005,
          .most_passes = 300,
          .bears_strips = true,
          .make = make_sirt};
}

}  // namespace tomonest
