#pragma once

#include <array>
#include <optional>
#include <vector>

#include "reconstruction/geometry/scan.hpp"

namespace tomonest {

/// A cylinder stands about the source.
enum class Detector { flat, cylinder };
constexpr auto names_of(Detector) { return std::array{"flat", "cylinder"}; }

/// A beam along the axis shows nothing of depth.
inline constexpr double kMostTiltDeg = 80;

/// The most that a detector may be turned away from the beam.
inline constexpr double kMostLeanDeg = 45;

/// How one view departs from the orbit, beyond its shift.
struct Sway {
  /// What is added to `roll_deg` and to `tilt_deg`.
  double turn_deg = 0;
  double tip_deg = 0;
  /// How far the sample has moved in a cone: along the rows, with the beam, and up. That changes the perspective and
  /// the magnification. Where the picture lies is still the shift's to say.
  Vec3 stage_mm;

  bool operator==(const Sway&) const = default;
};

/// A scan that turns about z, in the terms of a config's `geometry` section.
struct CircularGeometry {
  Beam beam = Beam::cone;
  double source_to_axis_mm = 0;
  double source_to_detector_mm = 0;
  double pixel_width_mm = 1;
  double pixel_height_mm = 1;
  std::vector<double> angles_deg;
  /// The middle of the detector when absent.
  std::optional<double> axis_column;
  std::optional<double> central_row;
  double roll_deg = 0;
  /// Laminography: source and detector are turned together, so that the beam rises by this angle.
  double tilt_deg = 0;
  /// For each view, what is added to `axis_column` and to `central_row`. It may be empty.
  std::vector<std::array<double, 2>> shifts;
  Detector detector = Detector::flat;
  /// Source and detector rise by this in a turn. They pass `height_mm` halfway between the first angle and the last.
  double helix_mm_per_turn = 0;
  double height_mm = 0;
  /// For each view, how far they have risen from `height_mm`. If it is not empty, it takes the helix's place.
  std::vector<double> rises_mm;
  /// The detector's turns about the direction of its columns, and about that of its rows.
  double detector_slant_deg = 0;
  double detector_tilt_deg = 0;
  /// One for each view, or none.
  std::vector<Sway> sways;

  /// The length at the axis that 1 mm of the detector shows.
  double shrink() const { return beam == Beam::cone ? source_to_axis_mm / source_to_detector_mm : 1; }
  /// The width at the axis that one pixel shows.
  double pixel_at_axis_mm() const { return pixel_width_mm * shrink(); }
  bool rises() const { return helix_mm_per_turn != 0 || !rises_mm.empty(); }

  double rise_of(std::size_t view) const {
    if (!rises_mm.empty()) return rises_mm[view];
    return helix_mm_per_turn * (angles_deg[view] - (angles_deg.front() + angles_deg.back()) / 2) / 360;
  }

  double axis_column_in(Index columns) const { return axis_column.value_or(0.5 * static_cast<double>(columns - 1)); }
  double central_row_in(Index rows) const { return central_row.value_or(0.5 * static_cast<double>(rows - 1)); }
};

Scan make_scan(const CircularGeometry& given, Index columns, Index rows);

/// What tells one view of a CircularGeometry from the others.
struct Station {
  double angle_deg = 0;
  double rise_mm = 0;
  std::array<double, 2> shift{};
  Sway sway;
};

/// One for each view. Throws an InputError if the geometry's lists differ in length.
std::vector<Station> stations_of(const CircularGeometry& geometry);

/// It reads none of the geometry's lists.
View make_view(const CircularGeometry& geometry, Index columns, Index rows, const Station& station);

/// A helix's angles, counted on where an encoder has started again at 0. Throws an InputError if they do start again,
/// but do not then turn one way.
std::vector<double> unwrapped_angles(const std::vector<double>& angles_deg);

/// `count` angles from `start_deg`, `step_deg` apart.
std::vector<double> even_angles(Index count, double start_deg, double step_deg);

/// True when angles that claim to be degrees span no more than a turn in radians.
bool looks_like_radians(const std::vector<double>& angles_deg);

}  // namespace tomonest
