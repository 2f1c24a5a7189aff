#pragma once

#include <optional>

#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {

/// Steps down the cost 1/2 sum w (A x - y)^2 + beta sum huber(x_i - x_j), each voxel by its gradient over a bound on
/// its curvature (Erdogan and Fessler's separable surrogates). SIRT and the regularised solver are made of these.
class Descent {
 public:
  /// It takes three volumes from `stores`. A fourth Store, of views, makes each weight w over the ray's length.
  Descent(const Problem& problem, std::vector<Store> stores);

  /// The sums of w (A z - y)^2 over the step's views, and of Huber's function at z.
  struct Sums {
    double misfit = 0, penalty = 0;
  };
  /// From z, the point ahead, to the problem's volume x. The next z is x + momentum (x - the x before).
  Sums step(const std::vector<Range>& groups, const Penalty& penalty, double momentum);
  /// z = x.
  void restart();

  const Store& ahead() const { return ahead_; }
  const Store& curvature() const { return curvature_; }
  double measured_squares() const { return measured_squares_; }

  /// The largest size of a voxel of z.
  float peak = 0;

 private:
  const Store* lengths() const { return lengths_ ? &*lengths_ : nullptr; }
  float least() const { return problem_.settings.nonnegative ? 0 : -INFINITY; }

  const Problem& problem_;
  Store ahead_, gradient_, curvature_;
  std::optional<Store> lengths_;
  double measured_squares_ = 0;
  float least_stiffness_ = 0;
};

}  // namespace tomonest
