#include "reconstruction/geometry/circular.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reconstruction/core/error.hpp"

namespace tomonest {

Scan make_scan(const CircularGeometry& given, Index columns, Index rows) {
  CircularGeometry geometry = given;
  if (geometry.helix_mm_per_turn != 0 && geometry.rises_mm.empty())
    geometry.angles_deg = unwrapped_angles(given.angles_deg);
  const bool cone = geometry.beam == Beam::cone;
  if (cone && !(geometry.source_to_axis_mm > 0 && geometry.source_to_detector_mm >= geometry.source_to_axis_mm)) {
    throw InputError(
        "geometry.source_to_axis_mm",
        fmt::format("source_to_axis_mm ({}) must be positive and at most source_to_detector_mm ({}); are they swapped?",
                    geometry.source_to_axis_mm, geometry.source_to_detector_mm));
  }
  if (!(geometry.pixel_width_mm > 0 && geometry.pixel_height_mm > 0))
    throw InputError("geometry.pixel_mm", "pixel_mm must be positive");

  if (!(std::abs(geometry.tilt_deg) <= kMostTiltDeg))
    throw InputError("geometry.tilt_deg", fmt::format("tilt_deg must lie within {} degrees of 0", kMostTiltDeg));
  const std::size_t views = geometry.angles_deg.size();
  if (!geometry.shifts.empty() && geometry.shifts.size() != views)
    throw InputError("geometry.shifts", fmt::format("there are {} shifts for {} views", geometry.shifts.size(), views));
  if (!geometry.rises_mm.empty() && geometry.rises_mm.size() != views)
    throw InputError(fmt::format("there are {} heights for {} views", geometry.rises_mm.size(), views));
  const double middle_column = 0.5 * static_cast<double>(columns - 1);
  const double middle_row = 0.5 * static_cast<double>(rows - 1);
  const double roll = radians(geometry.roll_deg);
  View first;  // at angle 0
  first.column_step = geometry.pixel_width_mm * Vec3{std::cos(roll), 0, std::sin(roll)};
  first.row_step = geometry.pixel_height_mm * Vec3{-std::sin(roll), 0, std::cos(roll)};
  first.source = {0, cone ? -geometry.source_to_axis_mm : 1, 0};
  first.detector_center = Vec3{0, cone ? geometry.source_to_detector_mm - geometry.source_to_axis_mm : 0, 0} +
                          (middle_column - geometry.axis_column_in(columns)) * first.column_step +
                          (middle_row - geometry.central_row_in(rows)) * first.row_step;

  Scan scan{geometry.beam, columns, rows, {}};
  if (geometry.detector == Detector::cylinder) {
    if (!cone) throw InputError("geometry.detector", "a cylinder stands about the source, which a parallel beam lacks");
    scan.curve_radius_mm = geometry.source_to_detector_mm;
  }
  const Rotation tilt(0, radians(geometry.tilt_deg));
  scan.views.reserve(views);
  for (std::size_t i = 0; i < views; ++i) {
    const Rotation about_axis(2, radians(geometry.angles_deg[i]));
    const auto turn = [&](Vec3 vector) { return about_axis(tilt(vector)); };
    const auto [across, down] = geometry.shifts.empty() ? std::array{0.0, 0.0} : geometry.shifts[i];
    const Vec3 center = first.detector_center - across * first.column_step - down * first.row_step;
    const Vec3 lift{0, 0, geometry.height_mm + geometry.rise_of(i)};
    scan.views.push_back({turn(first.source) + (cone ? lift : Vec3{}), turn(center) + lift, turn(first.column_step),
                          turn(first.row_step)});
  }
  validate(scan);
  return scan;
}

std::vector<double> unwrapped_angles(const std::vector<double>& angles_deg) {
  // An encoder may pass its end by a little, and fall back by as much.
  constexpr double kSlackDeg = 1;
  std::vector<double> unwrapped = angles_deg;
  std::vector<double> given;
  std::array<bool, 2> turns{};
  double whole_turns = 0;
  for (double& angle : unwrapped) {
    if (!std::isfinite(angle)) continue;
    const double step = given.empty() ? 0 : angle - given.back();
    const double shortest = std::remainder(step, 360);
    whole_turns += std::round((shortest - step) / 360);
    if (std::abs(shortest) > kSlackDeg) turns[shortest > 0 ? 1 : 0] = true;
    given.push_back(std::exchange(angle, angle + 360 * whole_turns));
  }
  if (given.empty() || std::ranges::max(given) - std::ranges::min(given) > 360 + kSlackDeg) return angles_deg;
  if (turns[0] && turns[1] && unwrapped != angles_deg) {
    throw InputError(
        "geometry.angles_deg",
        "a helix's angles start again within one turn, and do not turn one way from view to view; list the "
        "views in their order, with angles that count on past 360");
  }
  return unwrapped;
}

std::vector<double> even_angles(Index count, double start_deg, double step_deg) {
  std::vector<double> angles(count);
  for (Index i = 0; i < count; ++i) angles[i] = start_deg + static_cast<double>(i) * step_deg;
  return angles;
}

bool looks_like_radians(const std::vector<double>& angles_deg) {
  if (angles_deg.size() < 3) return false;
  const auto [low, high] = std::minmax_element(angles_deg.begin(), angles_deg.end());
  return *high > *low && *high - *low < 2.1 * kPi;
}

}  // namespace tomonest
