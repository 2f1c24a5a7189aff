#include "reconstruction/geometry/footprint.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest {
namespace {

/// The rows that the slab's corners fall on, which may lie off the detector. A projection keeps convex hulls.
Range rows_met(const Projector& projector, const DetectorFromVoxel& view, Range slices) {
  constexpr double kFar = 1e9;
  double low = kFar;
  double high = -kFar;
  for (Vec3 corner : projector.outline) {
    for (const Index slice : {slices.begin, slices.end - 1}) {
      corner.z = static_cast<double>(slice) - projector.grid.middle(2);
      const double row = std::clamp(view.row.at(corner) / view.depth.at(corner), -kFar, kFar);
      low = std::min(low, row);
      high = std::max(high, row);
    }
  }
  return {static_cast<Index>(std::floor(low)), static_cast<Index>(std::floor(high)) + 1};
}

/// On the detector, and in whole pairs.
Range rows_needed(const Projector& projector, const DetectorFromVoxel& view, Range slices, Index margin) {
  const Index height = round_up(projector.rows, 2);
  const Range met = rows_met(projector, view, slices);
  return {std::clamp<Index>(met.begin - margin, 0, height) / 2 * 2,
          round_up(std::clamp<Index>(met.end + margin, 0, height), 2)};
}

}  // namespace

Range new_rows(const Projector& projector, Index view, Range slices) {
  const Range so_far = rows_needed(projector, projector.views[view], {0, slices.end}, 1);
  if (slices.begin == 0) return so_far;
  const Range before = rows_needed(projector, projector.views[view], {0, slices.begin}, 1);
  return so_far.end > before.end ? Range{before.end, so_far.end} : Range{so_far.begin, before.begin};
}

Footprint footprint_of(const Projector& projector, Range slices, Index margin) {
  const Index height = round_up(projector.rows, 2);
  Footprint footprint{2, {}};
  footprint.first_rows.reserve(projector.views.size());
  for (const DetectorFromVoxel& view : projector.views) {
    const Range needed = rows_needed(projector, view, slices, margin);
    footprint.first_rows.push_back(needed.begin);
    footprint.rows = std::max(footprint.rows, needed.size());
  }
  for (Index& first : footprint.first_rows) first = std::min(first, height - footprint.rows);
  return footprint;
}

bool sees_volume(const Projector& projector) {
  return std::any_of(projector.views.begin(), projector.views.end(), [&](const DetectorFromVoxel& view) {
    return !(rows_met(projector, view, projector.grid.box().z) & Range{-1, projector.rows}).empty();
  });
}

}  // namespace tomonest
