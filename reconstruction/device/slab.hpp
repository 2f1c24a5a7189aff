#pragma once

#include <vector>

#include "reconstruction/geometry/footprint.hpp"

namespace tomonest {

/// Consecutive slices of the volume that are summed together.
struct Slab {
  Range slices;
  Footprint footprint;
  /// For each view, the rows whose repairs this slab counts.
  std::vector<Range> counted_rows;
  /// Which of the plan's slab buffers holds it.
  int buffer = 0;
  /// Views outside these add nothing to it, and are not read.
  Range views{0, kMaxViews};
};

}  // namespace tomonest
