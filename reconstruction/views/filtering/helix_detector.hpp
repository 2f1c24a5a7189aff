#pragma once

#include "reconstruction/geometry/helix.hpp"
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

/// `scan` is binned and flat, and the next three are its own.
HelixDetector helix_detector(const Scan& scan, const Orbit& orbit, const Helix& helix, RedundancyWeights redundancy,
                             const Settings& settings, const Survey& survey, Truncation truncation);

}  // namespace tomonest
