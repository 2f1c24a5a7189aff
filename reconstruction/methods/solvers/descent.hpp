#pragma once

#include <optional>

#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {

/// Steps down the cost 1/2 sum w (A x - y)^2 + beta sum huber(x_i - x_j), each voxel by its gradient over a bound on
/// its curvature (Erdogan and Fessler's separable surrogates). SIRT and the regularised solver are made of these.
class Descent {
 public:
  static std::vector<SolverTraits::Array> arrays() {
    return {{.name = "ahead", .kept = true}, {.name = "gradient"}, {.name = "curvature"}};
  }
  /// If the state has views named "lengths" too, each weight w is over its ray's length.
  Descent(const Problem& problem, SolverState& state);

  /// The sums of w (A z - y)^2 over the step's views, and of Huber's function at z.
  struct Sums {
    double misfit = 0, penalty = 0;
  };
  /// From z, the point ahead, to the problem's volume x. The next z is x + momentum (x - the x before).
  Sums step(const std::vector<Range>& groups, const Penalty& penalty, double momentum);
  /// z = x.
  void restart();

  bool is_at_zero() const { return peak_ == 0; }
  const Store& curvature() const { return curvature_; }
  double measured_squares() const { return measured_squares_; }

 private:
  const Store* lengths() const { return lengths_ ? &*lengths_ : nullptr; }
  float least() const { return problem_.settings.nonnegative ? 0 : -INFINITY; }

  const Problem& problem_;
  Store &ahead_, &gradient_, &curvature_;
  /// The largest size of a voxel of z.
  double& peak_;
  std::optional<Store> lengths_;
  double measured_squares_ = 0;
  float least_stiffness_ = 0;
};

}  // namespace tomonest
