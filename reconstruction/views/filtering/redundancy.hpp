#pragma once

#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/settings.hpp"
#include "reconstruction/geometry/orbit.hpp"

namespace tomonest {

/// Where one side of a detector is this many times the other, a short scan loses much of the field.
inline constexpr double kHalfFanRatio = 1.5;

/// Weights that make every line through the object count once.
struct RedundancyWeights {
  /// Never `automatic`.
  Redundancy kind = Redundancy::full;
  /// For each view: its share of the angle, in radians, times any weight that all of its pixels have.
  std::vector<double> view_weights;
  /// `table[row * bins + bin]`, with one row for each view or one for all. Empty when all pixels weigh the same.
  /// The bins span [-reach, reach] in the tangent of the fan angle, or in mm in parallel beam.
  std::vector<float> table;
  Index bins = 0;
  double reach = 0;
  double arc_deg = 0;
  double field_radius_mm = 0;
};

/// Chooses the weights from the arc and the detector's offset, and warns where the data cannot be enough.
RedundancyWeights redundancy_weights(const Orbit& orbit, Index columns, Redundancy wanted, const Observer& observer);

/// A solver can use a half fan's long side through a far wider hole in the turn than FBP can.
bool is_half_fan_for_solver(const Orbit& orbit);

}  // namespace tomonest
