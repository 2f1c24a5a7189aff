#pragma once

#include <array>
#include <vector>

#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest {

/// What the detector of a helical scan sees, within a cylinder about the axis.
class Helix {
 public:
  /// `scan` is flat, and `orbit` is its own. `opposites` is as in HelixWeights.
  Helix(const Scan& scan, const Orbit& orbit, double radius_mm, bool opposites);

  /// Some lines through some voxels fall between the turns.
  bool has_gaps() const { return !covers(rise_); }

  /// Throws an InputError that gives the largest pitch that would do, or says that the scan is too short.
  void require_whole() const;

  /// The heights between which the whole cylinder is seen from all directions.
  std::array<double, 2> seen_mm() const;

  /// In a cone: the least and the greatest slope, as HelixWeights counts it, that all views have in all columns.
  std::array<double, 2> slopes() const { return {low_, high_}; }

  /// Gives the geometry its weights.
  void weigh(SystemGeometry& geometry, bool masked) const;

 private:
  HelixWeights weights_at(double rise) const;
  bool covers(double rise) const;

  bool cone_;
  bool opposites_;
  /// The frame: its unit of length, its origin, the angle of its first view, and -1 if it is mirrored.
  double unit_mm_;
  Vec3 origin_;
  double first_angle_ = 0;
  double sense_;
  // The rest is in that frame.
  double radius_, rise_;
  std::vector<double> angles_;
  double step_ = 0;
  double low_ = -INFINITY, high_ = INFINITY;
};

}  // namespace tomonest
