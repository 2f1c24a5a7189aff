#include "reconstruction/geometry/orbit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Vectors may be given about any vertical axis. Sources lie on a circle about it, so 2 S.c + k = |S|^2; in parallel
/// beam the detector keeps its offset from it, so across.c + k = across.centre. Both are linear in (c, k).
Vec3 fit_axis(const Scan& scan) {
  double length = 0;
  for (const View& view : scan.views) length = std::max(length, norm(horizontal(view.source)));
  if (length == 0) return {};
  std::array<Vec3, 3> normal{};
  Vec3 right;
  for (const View& view : scan.views) {
    const Vec3 s = horizontal(view.source) / length;
    const Vec3 across = unit({s.y, -s.x, 0});
    const bool cone = scan.beam == Beam::cone;
    const Vec3 row = cone ? Vec3{s.x, s.y, 1} : Vec3{across.x, across.y, 1};
    const double value = cone ? dot(s, s) * length / 2 : dot(across, view.detector_center);
    for (int i = 0; i < 3; ++i) normal[i] = normal[i] + row[i] * row;
    right = right + value * row;
  }
  const double determinant = dot(normal[0], cross(normal[1], normal[2]));
  if (!(determinant > 1e-4 * std::pow(static_cast<double>(scan.view_count()), 3))) return {};  // too short an arc
  const Vec3 axis =
      Vec3{dot(right, cross(normal[1], normal[2])), dot(right, cross(normal[2], normal[0])), 0} / determinant;
  return norm(axis) < 1e-6 * norm(scan.views[0].column_step) ? Vec3{} : axis;
}

Pose pose_of(const View& view, Beam beam, Vec3 axis) {
  const Vec3 toward = horizontal(beam == Beam::cone ? axis - view.source : view.source);
  const Vec3 along = unit(toward);
  return {std::atan2(-along.x, along.y), beam == Beam::cone ? norm(toward) : 0, along, {along.y, -along.x, 0}};
}

void require_upright(const View& view, const Pose& pose, Index index) {
  if (std::abs(dot(unit(view.column_step), pose.across)) > std::cos(radians(45))) return;
  throw InputError(
      "geometry.roll_deg",
      fmt::format("view {}: the detector's rows must lie across the rotation axis, which is z, within 45 degrees; "
                  "if the axis lies across the images, set projections.transpose",
                  index));
}

void require_one_way(const std::vector<double>& turned) {
  for (std::size_t i = 1; i < turned.size(); ++i) {
    if ((turned[i] - turned[i - 1]) * (turned.back() - turned.front()) > 0) continue;
    throw InputError(
        "geometry.angles_deg",
        fmt::format(
            "the scan moves along z, and a helical scan must turn one way from view to view, but view {} does not", i));
  }
}

/// Sets the rise of a scan that moves too far along z to be a circle.
void fit_helix(const Scan& scan, Orbit& orbit) {
  const bool cone = scan.beam == Beam::cone;
  std::vector<double> heights;
  for (const View& view : scan.views) heights.push_back(cone ? view.source.z : view.detector_center.z);
  const auto [low, high] = std::minmax_element(heights.begin(), heights.end());
  const double travel = *high - *low;
  const auto rows = static_cast<double>(scan.rows);
  const double wobble = std::max(4.0, 0.1 * rows) * orbit.pixel_height_mm + scan.sway_mm;
  if (travel <= wobble) return;

  const std::vector<double> turned = orbit.turned();
  const auto count = static_cast<double>(turned.size());
  const double mean_angle = std::accumulate(turned.begin(), turned.end(), 0.0) / count;
  const double mean_height = std::accumulate(heights.begin(), heights.end(), 0.0) / count;
  double covariance = 0;
  double variance = 0;
  for (std::size_t i = 0; i < turned.size(); ++i) {
    covariance += (turned[i] - mean_angle) * (heights[i] - mean_height);
    variance += std::pow(turned[i] - mean_angle, 2);
  }
  const double rise = covariance / variance;
  // Parallel rays are the same lines wherever the detector is, so within one turn a shift only narrows the field.
  const double arc = std::abs(turned.back() - turned.front());
  if (!cone && travel < rows / 2 * orbit.pixel_height_mm && (arc < radians(361) || std::abs(rise) * arc <= wobble))
    return;

  double stray = 0;
  for (std::size_t i = 0; i < turned.size(); ++i)
    stray = std::max(stray, std::abs(heights[i] - mean_height - rise * (turned[i] - mean_angle)));
  // A parallel beam has no source whose height would show, so the detector's shifts count here too.
  const double shifts = cone ? 0 : std::min(rows * orbit.pixel_height_mm, std::abs(rise) * arc) / 2;
  if (!(stray <= std::max(wobble / 2, shifts))) {
    throw InputError(
        fmt::format("the scan moves {:.4g} mm along z, but not evenly with its angle, so it is neither a circle nor a "
                    "helix about z. "
                    "A helical scan's views must be in order, and angles_deg must count on past 360",
                    travel));
  }
  require_one_way(turned);
  if (orbit.is_laminography()) throw InputError("geometry.tilt_deg", "a helical scan cannot be tilted too");
  orbit.rise_mm = rise;
  orbit.base_mm = mean_height - rise * mean_angle;
}

double elevation_of(Vec3 direction) { return std::atan2(direction.z, norm(horizontal(direction))); }

/// An upright detector that is only raised has no tilt, and neither has one that leans in a level beam.
double tilt_of(const View& view, Beam beam) {
  if (beam == Beam::parallel) return elevation_of(view.source);
  const double ray = elevation_of(view.detector_center - view.source);
  const double normal = elevation_of(normal_of(view));
  return std::clamp(ray, std::min(normal, 0.0), std::max(normal, 0.0));
}

/// Widens or narrows the orbit's extents by what one view sees.
void measure_view(const Scan& scan, const View& view, const Pose& pose, Orbit& orbit) {
  const bool cone = scan.beam == Beam::cone;
  const auto fan = [&](double column, double row) {
    const Vec3 ray = scan.pixel(view, column, row) - (cone ? view.source : orbit.axis);
    return cone ? std::atan2(dot(ray, pose.across), dot(ray, pose.along)) : dot(ray, pose.across);
  };
  for (const double row : {0.0, static_cast<double>(scan.rows - 1)}) {
    const double first = fan(-0.5, row);
    const double last = fan(static_cast<double>(scan.columns) - 0.5, row);
    orbit.fan_low = std::max(orbit.fan_low, std::min(first, last));
    orbit.fan_high = std::min(orbit.fan_high, std::max(first, last));
    orbit.fan_reach = std::max({orbit.fan_reach, std::abs(first), std::abs(last)});
  }
  // Where a row's middle ray crosses the axis, and its slope.
  const auto crossing = [&](double row) {
    const Vec3 point = scan.pixel(view, 0.5 * static_cast<double>(scan.columns - 1), row);
    const Vec3 ray = cone ? point - view.source : view.source;
    const double along = dot(ray, pose.along);
    return std::pair{point.z + ray.z * dot(orbit.axis - point, pose.along) / along, ray.z / along};
  };
  const double z_middle = crossing(0.5 * static_cast<double>(scan.rows - 1)).first;
  for (const double row : {-0.5, static_cast<double>(scan.rows) - 0.5}) {
    const auto [z, slope] = crossing(row);
    orbit.z_low_mm = std::min(orbit.z_low_mm, z);
    orbit.z_high_mm = std::max(orbit.z_high_mm, z);
    orbit.plane_radius_mm = std::min(orbit.plane_radius_mm, std::abs((z - z_middle) / slope));
  }
  const auto count = static_cast<double>(scan.view_count());
  const double shrink = cone ? pose.radius / dot(view.detector_center - view.source, pose.along) : 1;
  orbit.z_middle_mm += z_middle / count;
  orbit.tilt += tilt_of(view, scan.beam) / count;
  orbit.radius_mm += pose.radius / count;
  orbit.pixel_width_mm += shrink * norm(view.column_step) / count;
  orbit.pixel_height_mm += shrink * norm(view.row_step) / count;
}

/// If the axis misses some rows but not the middle one, it is the roll that takes it off the detector.
bool misses_middle_row(const Scan& scan, const Orbit& orbit) {
  const View& view = scan.views[0];
  const auto side = [&](double column) {
    return dot(scan.pixel(view, column, 0.5 * static_cast<double>(scan.rows - 1)) - orbit.axis, orbit.poses[0].across);
  };
  return side(-0.5) * side(static_cast<double>(scan.columns) - 0.5) >= 0;
}

}  // namespace

std::vector<double> Orbit::angles() const {
  std::vector<double> all;
  all.reserve(poses.size());
  for (const Pose& pose : poses) all.push_back(pose.angle);
  return all;
}

std::vector<double> Orbit::turned() const {
  std::vector<double> all = angles();
  for (std::size_t i = 1; i < all.size(); ++i) all[i] = all[i - 1] + std::remainder(all[i] - all[i - 1], 2 * kPi);
  return all;
}

void require_narrow_fan(double half_angle) {
  if (half_angle <= radians(75)) return;
  throw InputError(
      "geometry.pixel_mm",
      fmt::format(
          "the fan's half angle is {:.0f} degrees, past the limit of 75; are pixel_mm and the distances all in mm?",
          degrees(half_angle)));
}

Orbit find_orbit(const Scan& scan) {
  Orbit orbit;
  orbit.beam = scan.beam;
  orbit.axis = fit_axis(scan);
  orbit.fan_low = orbit.z_high_mm = -kInfinity;
  orbit.fan_high = orbit.z_low_mm = orbit.plane_radius_mm = kInfinity;
  for (Index i = 0; i < scan.view_count(); ++i) {
    const View& view = scan.views[i];
    const Pose pose = pose_of(view, scan.beam, orbit.axis);
    require_upright(view, pose, i);
    if (scan.beam == Beam::cone && !(dot(view.detector_center - view.source, pose.along) > 0)) {
      throw InputError(fmt::format("view {}: the detector lies behind the source", i));
    }
    measure_view(scan, view, pose, orbit);
    orbit.poses.push_back(pose);
  }
  fit_helix(scan, orbit);
  if (scan.beam == Beam::cone) require_narrow_fan(orbit.fan_reach);
  if (!(orbit.fan_low < 0 && orbit.fan_high > 0)) {
    throw InputError(misses_middle_row(scan, orbit) ? "geometry.axis_column" : "geometry.roll_deg",
                     "the rotation axis does not fall on the detector in every row; check axis_column, roll_deg, "
                     "transpose and crop");
  }
  return orbit;
}

}  // namespace tomonest
