#include "reconstruction/geometry/circular.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

void validate(const CircularGeometry& geometry) {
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
  if (geometry.detector == Detector::cylinder && !cone)
    throw InputError("geometry.detector", "a cylinder stands about the source, which a parallel beam lacks");
  for (const auto& [key, lean] : {std::pair{"detector_slant_deg", geometry.detector_slant_deg},
                                  {"detector_tilt_deg", geometry.detector_tilt_deg}}) {
    const std::string name = fmt::format("geometry.{}", key);
    if (!(std::abs(lean) <= kMostLeanDeg))
      throw InputError(name, fmt::format("{} must lie within {} degrees of 0", key, kMostLeanDeg));
    if (lean != 0 && geometry.detector == Detector::cylinder)
      throw InputError(name, fmt::format("a cylinder faces the source, so it has no {}", key));
  }
}

/// The range of the heights that the sways add to the sources.
double sway_of(const CircularGeometry& geometry) {
  if (geometry.sways.empty() || geometry.beam != Beam::cone) return 0;
  const auto height = [&](const Sway& sway) {
    return std::abs(sway.stage_mm.z) + geometry.source_to_axis_mm * std::abs(radians(sway.tip_deg));
  };
  return 2 * height(std::ranges::max(geometry.sways, {}, height));
}

}  // namespace

std::vector<Station> stations_of(const CircularGeometry& geometry) {
  const std::size_t views = geometry.angles_deg.size();
  for (const std::size_t count : {geometry.shifts.size(), geometry.sways.size()}) {
    if (count != 0 && count != views)
      throw InputError("geometry.shifts", fmt::format("there are {} shifts for {} views", count, views));
  }
  if (!geometry.rises_mm.empty() && geometry.rises_mm.size() != views)
    throw InputError(fmt::format("there are {} heights for {} views", geometry.rises_mm.size(), views));
  CircularGeometry turning = geometry;
  if (geometry.helix_mm_per_turn != 0 && geometry.rises_mm.empty())
    turning.angles_deg = unwrapped_angles(geometry.angles_deg);
  std::vector<Station> stations(views);
  for (std::size_t i = 0; i < views; ++i) {
    stations[i] = {.angle_deg = turning.angles_deg[i], .rise_mm = turning.rise_of(i)};
    if (!geometry.shifts.empty()) stations[i].shift = geometry.shifts[i];
    if (!geometry.sways.empty()) stations[i].sway = geometry.sways[i];
  }
  return stations;
}

View make_view(const CircularGeometry& geometry, Index columns, Index rows, const Station& station) {
  const bool cone = geometry.beam == Beam::cone;
  const double roll = radians(geometry.roll_deg + station.sway.turn_deg);
  const Rotation slant(2, radians(geometry.detector_slant_deg));
  const Rotation lean(0, radians(geometry.detector_tilt_deg));
  // At angle 0. The pivot is where the ray through the origin meets the detector.
  const Vec3 column_step = geometry.pixel_width_mm * slant(lean({std::cos(roll), 0, std::sin(roll)}));
  const Vec3 row_step = geometry.pixel_height_mm * slant(lean({-std::sin(roll), 0, std::cos(roll)}));
  const Vec3 source = cone ? Vec3{0, -geometry.source_to_axis_mm, 0} - station.sway.stage_mm : Vec3{0, 1, 0};
  const Vec3 pivot = cone ? (source.y + geometry.source_to_detector_mm) * (source / source.y) : Vec3{};
  const Vec3 unshifted = pivot +
                         (0.5 * static_cast<double>(columns - 1) - geometry.axis_column_in(columns)) * column_step +
                         (0.5 * static_cast<double>(rows - 1) - geometry.central_row_in(rows)) * row_step;
  const Vec3 center = unshifted - station.shift[0] * column_step - station.shift[1] * row_step;

  const Rotation tilt(0, radians(geometry.tilt_deg + station.sway.tip_deg));
  const Rotation about_axis(2, radians(station.angle_deg));
  const auto turn = [&](Vec3 vector) { return about_axis(tilt(vector)); };
  const Vec3 lift{0, 0, geometry.height_mm + station.rise_mm};
  return {turn(source) + (cone ? lift : Vec3{}), turn(center) + lift, turn(column_step), turn(row_step)};
}

Scan make_scan(const CircularGeometry& given, Index columns, Index rows) {
  validate(given);
  Scan scan{.beam = given.beam,
            .columns = columns,
            .rows = rows,
            .curve_radius_mm = given.detector == Detector::cylinder ? given.source_to_detector_mm : 0,
            .sway_mm = sway_of(given)};
  for (const Station& station : stations_of(given)) scan.views.push_back(make_view(given, columns, rows, station));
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
