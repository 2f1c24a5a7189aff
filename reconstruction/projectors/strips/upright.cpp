#include "reconstruction/projectors/strips/upright.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/taps.hpp"

namespace tomonest::strips {
namespace {

/// In pixels. A roll or a slope that moves no sample this far is a rounding error.
constexpr double kNegligible = 1e-3;
/// A tilt may change a texel's width by this share. The views' gain then stays under 2.
constexpr double kMostTaper = 0.4;

struct Span {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void add(double value) { *this = {std::min(low, value), std::max(high, value)}; }
  /// The whole numbers around what both spans hold, and `border` more on each side.
  Range shared_with(Span other, double border) const {
    const double first = std::clamp(other.low, low, high);
    const double last = std::clamp(other.high, low, high);
    return {static_cast<Index>(std::floor(first - border)), static_cast<Index>(std::ceil(last + border)) + 1};
  }
};

/// first + share * second.
VoxelPlane mix(const VoxelPlane& first, double share, const VoxelPlane& second) {
  return {first.slope + share * second.slope, first.at_center + share * second.at_center};
}

double middle_row(const SystemGeometry& geometry) { return static_cast<double>(geometry.rows - 1) / 2; }

/// The view's row, counted from the detector's middle, times its depth.
VoxelPlane height_of(const SystemGeometry& geometry, const DetectorFromVoxel& view) {
  return mix(view.row, -middle_row(geometry), view.depth);
}

bool leans(const SystemGeometry& geometry, const DetectorFromVoxel& view) {
  const double per_slice = std::abs(view.column.slope.z) +
                           std::abs(view.depth.slope.z) * static_cast<double>(geometry.columns + geometry.rows);
  return per_slice * static_cast<double>(geometry.grid.size[2]) > kNegligible;
}

bool is_level(const SystemGeometry& geometry, const DetectorFromVoxel& view) {
  const auto width = static_cast<double>(geometry.grid.size[0] + geometry.grid.size[1]);
  return view.depth.slope == Vec3{} && norm(horizontal(view.row.slope)) * width < kNegligible;
}

/// Gives the last view the depth 1 on the axis, where a tilted one has another. Its texel rows then lie as far apart
/// there as they were meant to.
void rescale_depth(Vec3 axis, Upright& upright) {
  DetectorFromVoxel& view = upright.geometry.views.back();
  const double depth = view.depth.at(axis);
  if (!(depth > 0)) return;
  view.column = mix({}, 1 / depth, view.column);
  view.depth = mix({}, 1 / depth, view.depth);
  if (upright.geometry.distance_weighted) view.weight /= depth * depth;
  upright.pixels.back().rows_per_texel /= depth;
}

/// Renumbers a view from the first texel that both the detector and the grid reach, and makes room for the last.
void crop(const SystemGeometry& geometry, Index number, double border, Upright& upright) {
  DetectorFromVoxel& view = upright.geometry.views[number];
  PixelsFromTexels& pixels = upright.pixels[number];
  const double across = upright.sheared ? column_phase(number) : 0;
  renumber(view, pixels, across, upright.level ? view.row.at({0, 0, -geometry.grid.middle(2)}) : 0);

  Span grid_columns;
  Span grid_rows;
  double most_step = 0;
  for (Vec3 corner : geometry.outline) {
    const double depth = view.depth.at(corner);
    grid_columns.add(view.column.at(corner) / depth);
    most_step = std::max(most_step, view.row.slope.z / depth);
    for (const double z : {-geometry.grid.middle(2), geometry.grid.middle(2)}) {
      corner.z = z;
      grid_rows.add(view.row.at(corner) / depth);
    }
  }
  Span detector_columns;
  Span detector_rows;
  for (const Index row : {Index{-kTapsBefore - 1}, geometry.rows + kTapsBefore}) {
    const auto at = static_cast<double>(row);
    detector_rows.add(pixels.texel_row(at));
    for (const Index column : {Index{-kTapsBefore - 1}, geometry.columns + kTapsBefore})
      detector_columns.add((static_cast<double>(column) - pixels.first_column_at(at)) / pixels.width_at(at));
  }
  const Range columns = grid_columns.shared_with(detector_columns, 1 + kSlack);
  const Range rows = grid_rows.shared_with(detector_rows, border * most_step);
  renumber(view, pixels, static_cast<double>(columns.begin), static_cast<double>(rows.begin));
  upright.geometry.columns = std::max(upright.geometry.columns, round_up(columns.size(), Index{2} * kChunk));
  upright.geometry.rows = std::max(upright.geometry.rows, rows.size());
}

}  // namespace

void stand(const SystemGeometry& geometry, const DetectorFromVoxel& view, double rows_per_texel, Upright& upright) {
  const VoxelPlane height = height_of(geometry, view);
  PixelsFromTexels pixels{.middle_row = middle_row(geometry),
                          .rows_per_texel = std::copysign(rows_per_texel, height.slope.z)};
  if (upright.sheared) {
    pixels.shear = view.column.slope.z / height.slope.z;
    pixels.taper = view.depth.slope.z / height.slope.z;
  }
  DetectorFromVoxel stood{.column = mix(view.column, -pixels.shear, height),
                          .row = mix({}, 1 / pixels.rows_per_texel, height),
                          .depth = mix(view.depth, -pixels.taper, height),
                          .weight = view.weight};
  stood.column.slope.z = 0;
  stood.depth.slope.z = 0;
  upright.geometry.views.push_back(stood);
  upright.pixels.push_back(pixels);
}

void renumber(DetectorFromVoxel& view, PixelsFromTexels& pixels, double column, double row) {
  view.column = mix(view.column, -column, view.depth);
  view.row = mix(view.row, -row, view.depth);
  pixels.first_column += column;
  pixels.middle_texel_row -= row;
}

bool can_stand_upright(const SystemGeometry& geometry) {
  const auto stands = [&](const DetectorFromVoxel& view) {
    const VoxelPlane height = height_of(geometry, view);
    // A roll of 45 degrees would double a view's width.
    if (!(std::abs(view.column.slope.z) < std::abs(height.slope.z))) return false;
    const double taper = view.depth.slope.z / height.slope.z;
    const VoxelPlane depth = mix(view.depth, -taper, height);
    const auto in_front = [&](Vec3 corner) { return depth.at(corner) > 0; };
    return std::abs(taper) * (middle_row(geometry) + kTaps) < kMostTaper &&
           std::all_of(geometry.outline.begin(), geometry.outline.end(), in_front);
  };
  return !geometry.outline.empty() && std::all_of(geometry.views.begin(), geometry.views.end(), stands);
}

Upright without_views(const SystemGeometry& geometry) {
  Upright upright{.geometry = {.grid = geometry.grid,
                               .distance_weighted = geometry.distance_weighted,
                               .mask = geometry.mask,
                               .outline = geometry.outline},
                  .level = !geometry.is_helical()};
  for (const DetectorFromVoxel& view : geometry.views) {
    upright.sheared = upright.sheared || leans(geometry, view);
    upright.level = upright.level && is_level(geometry, view);
  }
  return upright;
}

Upright stand_upright(const SystemGeometry& geometry, double border, int strip_rows) {
  Upright upright = without_views(geometry);
  upright.strip_rows = strip_rows;
  const double texels_per_slice = upright.level ? 1 : kOversampling * strip_rows;
  for (Index number = 0; number < geometry.view_count(); ++number) {
    const DetectorFromVoxel& view = geometry.views[number];
    stand(geometry, view, height_of(geometry, view).slope.z / texels_per_slice, upright);
    if (upright.sheared) rescale_depth(geometry.axis, upright);
    if (upright.level) upright.geometry.views.back().row.slope = {0, 0, 1};
    crop(geometry, number, border, upright);
  }
  return upright;
}

}  // namespace tomonest::strips
