#pragma once

#include "reconstruction/filtering/orbit_derivative.hpp"
#include "reconstruction/filtering/row_filter.hpp"
#include "reconstruction/geometry/helix.hpp"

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
