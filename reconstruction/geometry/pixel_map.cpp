#include "reconstruction/geometry/pixel_map.hpp"

namespace tomonest {

PixelMap::PixelMap(const Scan& scan, const View& view)
    : is_cone_(scan.beam == Beam::cone), radius_(scan.curve_radius_mm / norm(view.column_step)) {
  // Write the point in the basis (column step, row step, third); the dual basis reads off its three parts.
  const Vec3 first_pixel = scan.pixel(view, 0, 0);
  const Vec3 third = is_cone_ ? first_pixel - view.source : view.source;
  const Vec3 normal = cross(view.column_step, view.row_step);
  const double volume = dot(normal, third);
  from_ = is_cone_ ? view.source : first_pixel;
  column_ = cross(view.row_step, third) / volume;
  row_ = cross(third, view.column_step) / volume;
  if (is_cone_) depth_ = normal / volume;
  if (radius_ != 0) foot_ = foot_of(scan, view);
}

}  // namespace tomonest
