#pragma once

#include "reconstruction/core/series.hpp"
#include "reconstruction/geometry/orbit.hpp"

namespace tomonest {

/// How a scan's geometry says that its pictures should follow one another.
struct Turning {
  Turning() = default;
  /// `orbit` is that of `scan`.
  Turning(const Scan& scan, const Orbit& orbit);

  /// Radians, counted on past each turn.
  Series angles;
  /// Nothing but the angle changes from view to view.
  bool rigid = true;
  /// The detector has no roll to speak of, in a level beam.
  bool upright = true;
  /// The beam is level and keeps its height, so that the sample keeps to its rows.
  bool level = true;
  /// The sample passes through the field, so its features come and go.
  bool helical = false;
  /// Views half a turn apart are mirror images, row by row.
  bool mirrors = false;
  /// From the axis to the nearer edge of the detector, as a share of its width.
  double margin = 0.5;
  /// The same from the first column's edge.
  double axis_share = 0.5;
  /// On a helix: for each view, the rows by which the source has risen.
  Series rises;

  /// At least half of a view has its mirror image on the detector.
  bool is_centred() const { return margin > 0.25; }
  /// `views` in the order of their angles.
  std::vector<Index> by_angle(std::vector<Index> views) const;
};

}  // namespace tomonest
