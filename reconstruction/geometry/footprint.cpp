#include "reconstruction/geometry/footprint.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest {
namespace {

/// The rows that the slab's corners fall on, which may lie off the detector. A projection keeps convex hulls.
Range rows_met(const SystemGeometry& geometry, const DetectorFromVoxel& view, Range slices) {
  constexpr double kFar = 1e9;
  double low = kFar;
  double high = -kFar;
  for (Vec3 corner : geometry.outline) {
    for (const Index slice : {slices.begin, slices.end - 1}) {
      corner.z = static_cast<double>(slice) - geometry.grid.middle(2);
      const double row = std::clamp(view.row.at(corner) / view.depth.at(corner), -kFar, kFar);
      low = std::min(low, row);
      high = std::max(high, row);
    }
  }
  return {static_cast<Index>(std::floor(low)), static_cast<Index>(std::floor(high)) + 1};
}

/// On the detector, and in whole pairs.
Range rows_needed(const SystemGeometry& geometry, const DetectorFromVoxel& view, Range slices, Index margin) {
  const Index height = round_up(geometry.rows, 2);
  const Range met = rows_met(geometry, view, slices);
  return {std::clamp<Index>(met.begin - margin, 0, height) / 2 * 2,
          round_up(std::clamp<Index>(met.end + margin, 0, height), 2)};
}

}  // namespace

Range rows_of(const SystemGeometry& geometry, Range slices, Range views, Index margin) {
  Range all{kMaxSide + 1, 0};
  for (Index view = views.begin; view < views.end; ++view) {
    const Range rows = rows_needed(geometry, geometry.views[view], slices, margin);
    if (!rows.empty()) all = {std::min(all.begin, rows.begin), std::max(all.end, rows.end)};
  }
  return all;
}

Range new_rows(const SystemGeometry& geometry, Index view, Range slices) {
  const Range so_far = rows_needed(geometry, geometry.views[view], {0, slices.end}, 1);
  if (slices.begin == 0) return so_far;
  const Range before = rows_needed(geometry, geometry.views[view], {0, slices.begin}, 1);
  return so_far.end > before.end ? Range{before.end, so_far.end} : Range{so_far.begin, before.begin};
}

Footprint footprint_of(const SystemGeometry& geometry, Range slices, Index margin) {
  const Index height = round_up(geometry.rows, 2);
  Footprint footprint{2, {}};
  footprint.first_rows.reserve(geometry.views.size());
  for (const DetectorFromVoxel& view : geometry.views) {
    const Range needed = rows_needed(geometry, view, slices, margin);
    footprint.first_rows.push_back(needed.begin);
    footprint.rows = std::max(footprint.rows, needed.size());
  }
  for (Index& first : footprint.first_rows) first = std::min(first, height - footprint.rows);
  return footprint;
}

Range views_among(const SystemGeometry& geometry, Range views, Range slices, Index margin) {
  if (!geometry.is_helical()) return views;
  const auto misses = [&](Index view) { return rows_needed(geometry, geometry.views[view], slices, margin).empty(); };
  while (!views.empty() && misses(views.begin)) ++views.begin;
  while (!views.empty() && misses(views.end - 1)) --views.end;
  return views;
}

Range shared_rows(const SystemGeometry& geometry) {
  const Range detector{0, geometry.rows};
  if (geometry.is_helical()) return detector;
  const Footprint footprint = footprint_of(geometry, geometry.grid.box().z, 0);
  Range rows = detector;
  for (Index view = 0; view < geometry.view_count(); ++view) rows = rows & footprint.window(view);
  if (rows.empty()) rows = footprint.window(0) & detector;
  return rows.empty() ? detector : rows;
}

bool sees_volume(const SystemGeometry& geometry) {
  return std::any_of(geometry.views.begin(), geometry.views.end(), [&](const DetectorFromVoxel& view) {
    return !(rows_met(geometry, view, geometry.grid.box().z) & Range{-1, geometry.rows}).empty();
  });
}

}  // namespace tomonest
