#pragma once

#include <array>

#include "reconstruction/geometry/cylinder.hpp"

namespace tomonest {

/// Says where points fall on the detector of one view.
class PixelMap {
 public:
  /// `scan` gives the beam and the detector's shape. A curved one must stand about the source.
  PixelMap(const Scan& scan, const View& view);

  /// A column and a row, times the third number, on the flat detector or on the plane that touches a curved one.
  Vec3 homogeneous(Vec3 point) const { return along(point - from_) + Vec3{0, 0, is_cone_ ? 0.0 : 1.0}; }
  /// What a step of the point adds to that.
  Vec3 along(Vec3 step) const { return {dot(step, column_), dot(step, row_), dot(step, depth_)}; }

  std::array<double, 2> pixel_of_homogeneous(Vec3 place) const {
    const double column = place.x / place.z;
    const double row = place.y / place.z;
    if (radius_ == 0) return {column, row};
    const double angle = std::atan((column - foot_.column) / radius_);
    return {foot_.column + radius_ * angle, foot_.row + (row - foot_.row) * std::cos(angle)};
  }
  std::array<double, 2> pixel_of(Vec3 point) const { return pixel_of_homogeneous(homogeneous(point)); }

 private:
  bool is_cone_;
  Vec3 from_, column_, row_, depth_;
  /// Of a curved detector, in columns.
  double radius_;
  Foot foot_;
};

}  // namespace tomonest
