// SIRT: steps over all views at once, with each ray weighted by one over its length.
#include "reconstruction/methods/solvers/descent.hpp"

namespace tomonest {
namespace {

class Sirt : public Solver {
 public:
  Sirt(const Problem& problem, SolverState& state) : problem_(problem), descent_(problem, state) {}

  void start() override { descent_.restart(); }

  Iteration pass() override {
    const Descent::Sums sums = descent_.step(problem_.groups, {}, 0);
    // The penalty is 0, or NaN.
    return {.residual = rms_ratio(sums.misfit, descent_.measured_squares()), .cost = sums.misfit / 2 + sums.penalty};
  }

 private:
  const Problem& problem_;
  Descent descent_;
};

}  // namespace

SolverTraits sirt_traits() {
  // Its steps are short, so a small change is no sign that it is near its end.
  std::vector arrays = Descent::arrays();
  arrays.push_back({.name = "lengths", .kind = StoreKind::views});
  return {.arrays = arrays, .settled = 0.0005, .most_passes = 300, .make = make_solver<Sirt>};
}

}  // namespace tomonest
