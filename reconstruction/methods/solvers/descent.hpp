#pragma once

#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {

/// Steps down the cost 1/2 sum w (A x - y)^2 + beta sum huber(x_i - x_j), each voxel by its gradient over a bound on
/// its curvature (Erdogan and Fessler's separable surrogates).
///
/// A step starts from z, the point ahead: x + momentum (x - the x before). Between passes, the problem's volume holds
/// x.
class Descent {
 public:
  static std::vector<SolverTraits::Array> arrays() {
    return {{.name = "change", .kept = true, .packing = Change::kVoxels},
            {.name = "curvature", .packing = Curvature::kVoxels},
            {.name = "spare", .has_margins = true, .is_optional = true}};
  }
  Descent(const Problem& problem, SolverState& state);

  /// Brings the volume within its bounds, between two passes.
  void bound() { peak_ = problem_.bound_volume(); }
  /// The same, and it forgets the x before. Returns false if the volume is all zero.
  bool start();
  /// From x to z, at the start of a pass.
  void look_ahead(double momentum);

  /// The sums of w (A z - y)^2 over the step's views, and of Huber's function at z.
  struct Sums {
    double misfit = 0, penalty = 0;
  };
  /// From z to the next z, which has this momentum. With none, it ends the pass.
  Sums step(Range views, const Penalty& penalty, std::optional<double> momentum);

  void clear_unmet() const { problem_.devices.on_volumes(KeepMet{}, {problem_.volume, curvature_}); }
  double measured_squares() const { return measured_squares_; }

 private:
  const Problem& problem_;
  Store change_, curvature_;
  /// If it has floats, z lies in it and in the volume by turns, which saves copying each slab back.
  Store spare_;
  bool is_in_spare_ = false;
  /// Of z: the largest size of a voxel, and the momentum that it was made with.
  double& peak_;
  float momentum_ = 0;
  double measured_squares_ = 0;
  float least_stiffness_ = 0;
};

}  // namespace tomonest
