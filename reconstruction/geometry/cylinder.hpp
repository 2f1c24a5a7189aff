#pragma once

#include "reconstruction/geometry/scan.hpp"

namespace tomonest {

/// Where the normal through the source meets a detector's plane.
struct Foot {
  double column = 0;
  double row = 0;
  double distance_mm = 0;
};

Foot foot_of(const Scan& scan, const View& view);

/// Where a pixel really lies, on a curved detector or a flat one.
Vec3 bent_pixel(const Scan& scan, const View& view, double column, double row);

/// The flat detector that touches a curved one, with the same pixels and rows, and as many columns as the curved one's
/// rays fill. A flat scan stays as it is.
Scan flattened(const Scan& scan);

/// Makes the detector a cylinder whose radius is its distance from the source in the first view.
void curve_about_source(Scan& scan);

}  // namespace tomonest
