#include "reconstruction/estimation/inspection/turning.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest {

Turning::Turning(const Scan& scan, const Orbit& orbit) {
  margin = std::min(-orbit.fan_low, orbit.fan_high) / (orbit.fan_high - orbit.fan_low);

  // Where the source and two opposite corners of the detector stand, seen from the turning sample.
  const auto stance = [&](Index i) {
    const View& view = scan.views[i];
    const auto seen = [&](Vec3 point) {
      const Vec3 from_axis = point - orbit.axis;
      return Vec3{dot(from_axis, orbit.poses[i].across), dot(from_axis, orbit.poses[i].along), from_axis.z};
    };
    return std::array{scan.beam == Beam::cone ? seen(view.source) : Vec3{}, seen(scan.pixel(view, 0, 0)),
                      seen(scan.pixel(view, static_cast<double>(scan.columns), static_cast<double>(scan.rows)))};
  };
  angles = orbit.turned();
  const View& first = scan.views[0];
  const auto first_stance = stance(0);
  const double half_pixel = norm(first.column_step) / 2;
  for (Index i = 0; i < scan.view_count(); ++i) {
    const auto own = stance(i);
    for (std::size_t point = 0; point < own.size(); ++point)
      rigid = rigid && norm(own[point] - first_stance[point]) < half_pixel;
  }
  const double rows_crossed = std::abs(first.column_step.z) * static_cast<double>(scan.columns) / norm(first.row_step);
  axis_share = (dot(first.column_step, orbit.poses[0].across) > 0 ? -orbit.fan_low : orbit.fan_high) /
               (orbit.fan_high - orbit.fan_low);
  const double rows_per_angle = orbit.rise_mm * std::copysign(1 / orbit.pixel_height_mm, first.row_step.z);
  for (std::size_t i = 0; orbit.is_helical() && i < angles.size(); ++i) rises.push_back(rows_per_angle * angles[i]);
  helical = orbit.is_helical();
  level = !helical && !orbit.is_laminography();
  upright = level && rows_crossed < 0.5;
  mirrors = rigid && upright && scan.beam == Beam::parallel;
}

std::vector<Index> Turning::by_angle(std::vector<Index> views) const {
  const double sense = angles.back() < angles.front() ? -1 : 1;
  std::stable_sort(views.begin(), views.end(), [&](Index a, Index b) { return sense * angles[a] < sense * angles[b]; });
  return views;
}

}  // namespace tomonest
