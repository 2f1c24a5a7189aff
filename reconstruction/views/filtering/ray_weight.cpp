#include "reconstruction/views/filtering/ray_weight.hpp"

namespace tomonest {

PixelPlane pixel_plane(const Scan& scan, const View& view, Vec3 from, Vec3 direction) {
  return {static_cast<float>(dot(scan.pixel(view, 0, 0) - from, direction)),
          static_cast<float>(dot(view.column_step, direction)), static_cast<float>(dot(view.row_step, direction))};
}

ViewRays view_rays(const Scan& scan, const Orbit& orbit, Index view) {
  const View& v = scan.views[view];
  const Pose& pose = orbit.poses[view];
  if (scan.beam == Beam::parallel) {
    const Vec3 ray = unit(v.source);
    const double along = dot(ray, pose.along);
    return {.across = pixel_plane(scan, v, orbit.axis, along * pose.across),
            .along = {static_cast<float>(along)},
            .up = {static_cast<float>(ray.z)},
            .upright_depth = {1}};
  }
  const Vec3 normal = normal_of(v);
  const double distance = dot(v.detector_center - v.source, normal);
  const auto plane = [&](Vec3 direction) { return pixel_plane(scan, v, v.source, direction / distance); };
  return {.across = plane(pose.across),
          .along = plane(pose.along),
          .up = plane({0, 0, 1}),
          .upright_depth = plane(unit(horizontal(normal)))};
}

double view_gain(const Scan& scan, const Orbit& orbit, Index view) {
  const View& v = scan.views[view];
  const Pose& pose = orbit.poses[view];
  if (scan.beam == Beam::parallel) return 1 / std::abs(dot(v.column_step, pose.across));
  const Vec3 normal = normal_of(v);
  const double distance = dot(v.detector_center - v.source, normal);
  const double axis_depth = pose.radius * dot(pose.along, normal);
  return pose.radius * distance / (axis_depth * axis_depth * norm(horizontal(v.column_step)));
}

}  // namespace tomonest
