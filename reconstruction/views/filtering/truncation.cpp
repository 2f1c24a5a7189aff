#include "reconstruction/views/filtering/truncation.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/views/filtering/helix_detector.hpp"

namespace tomonest {
namespace {

/// The cylinder's radius grows without bound as the share nears 1. This keeps it within 3.2 half widths.
constexpr float kLargestShare = 0.95F;
/// In half widths. A shorter tail would be a step again, which the ramp filter turns into a bright rim.
constexpr double kShortestTail = 1.0 / 16;

/// Where the axis falls among the columns, on average.
double axis_column(const Scan& scan, const Orbit& orbit) {
  Grid point{.size = {1, 1, 1}, .center_mm = orbit.axis};
  point.center_mm.z = (orbit.z_low_mm + orbit.z_high_mm) / 2;
  double sum = 0;
  for (const DetectorFromVoxel& view : make_system_geometry(scan, point, orbit.axis).views) {
    sum += view.column.at_center / view.depth.at_center;
  }
  return sum / static_cast<double>(scan.view_count());
}

std::vector<float> truncation_tail(float edge_share, double half_width) {
  const double share = std::clamp(edge_share, 0.0F, kLargestShare);
  const double length = std::max(half_width * (1 / std::sqrt(1 - share * share) - 1), half_width * kShortestTail + 1);
  const double radius = half_width + length;
  std::vector<float> tail(static_cast<std::size_t>(length));
  for (std::size_t i = 0; i < tail.size(); ++i) {
    const double at = half_width + static_cast<double>(i + 1);
    tail[i] = static_cast<float>(
        std::sqrt(std::max(0.0, (radius * radius - at * at) / (radius * radius - half_width * half_width))));
  }
  return tail;
}

bool is_faded(const FieldOfView& field, std::array<double, 2> widths, int side) {
  return field.redundancy.kind == Redundancy::offset && widths[side] < widths[1 - side];
}

}  // namespace

std::array<double, 2> half_widths(const FieldOfView& field) {
  if (field.is_helical_cone()) return HelixColumns(field).half_widths();
  const double axis = axis_column(field.scan, field.orbit);
  return {axis + 0.5, static_cast<double>(field.scan.columns) - 0.5 - axis};
}

Tails truncation_tails(const FieldOfView& field, const Survey& survey, Truncation mode) {
  const auto is_left_alone = [&](int side) {
    return mode == Truncation::none || (mode == Truncation::automatic && !survey.overfills(side));
  };
  if (is_left_alone(0) && is_left_alone(1)) return {};
  const std::array<double, 2> widths = half_widths(field);
  Tails tails;
  for (int side = 0; side < 2; ++side) {
    if (!is_faded(field, widths, side) && !is_left_alone(side))
      tails[side] = truncation_tail(survey.edge_share[side], widths[side]);
  }
  return tails;
}

Tails cylinder_tails(const FieldOfView& field, double radius_mm) {
  const Orbit& orbit = field.orbit;
  // It is times the cosine of the fan angle, because the filter gives a tail the weight of the edge.
  const auto chord_at = [&](double pixels) {
    const double beside = pixels * orbit.pixel_width_mm;
    const double cosine = orbit.beam == Beam::cone ? std::cos(std::atan(beside / orbit.radius_mm)) : 1;
    return cosine * std::sqrt(std::max(radius_mm * radius_mm - std::pow(beside * cosine, 2), 0.0));
  };
  const std::array<double, 2> widths = half_widths(field);
  Tails tails;
  for (int side = 0; side < 2; ++side) {
    const double edge = widths[side] - 0.5;
    for (Index i = 1; !is_faded(field, widths, side) && i <= field.scan.columns; ++i) {
      const double chord = chord_at(edge + static_cast<double>(i));
      if (chord > 0) tails[side].push_back(static_cast<float>(chord / chord_at(edge)));
    }
  }
  return tails;
}

}  // namespace tomonest
