#pragma once

#include "reconstruction/views/filtering/orbit_derivative.hpp"
#include "reconstruction/views/filtering/row_filter.hpp"

namespace tomonest {

/// The flat detector that a helical cone's views are rebinned to. It stands upright and faces the source, and its rows
/// run along the helix, since that is the direction in which they must be filtered.
struct HelixDetector {
  Scan scan;
  OrbitDerivative derivative;
  RowFilter filter;
};

/// The columns of that detector which the real one covers. Column c has the fan (c + phase) * fan_step. On a sound
/// detector, that is one of its own columns.
struct HelixColumns {
  explicit HelixColumns(const FieldOfView& field);

  /// As `half_widths` gives them.
  std::array<double, 2> half_widths() const;

  double fan_step;
  /// The real detector's columns run the other way.
  bool mirrored;
  double phase;
  Range measured;
};

HelixDetector helix_detector(const FieldOfView& field, const Settings& settings, const Tails& real_tails);

}  // namespace tomonest
