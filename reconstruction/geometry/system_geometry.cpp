#include "reconstruction/geometry/system_geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

/// Of the axis's depth. A voxel nearer to a source would have over 10,000 times the weight of one on the axis.
constexpr double kLeastDepth = 0.01;
/// The outline is this much wider than the mask, which is evaluated in float32.
constexpr double kOutlineSlack = 1.0001;

/// The part of a convex polygon where `plane` is not positive.
std::vector<Vec3> clip(const std::vector<Vec3>& polygon, const VoxelPlane& plane) {
  std::vector<Vec3> kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Vec3 from = polygon[i];
    const Vec3 to = polygon[(i + 1) % polygon.size()];
    const double a = plane.at(from);
    const double b = plane.at(to);
    if (a <= 0) kept.push_back(from);
    if (a * b < 0) kept.push_back(from + a / (a - b) * (to - from));
  }
  return kept;
}

/// (position - from) . direction, as a function of the voxel.
VoxelPlane voxel_plane(const Grid& grid, Vec3 from, Vec3 direction) {
  return {{direction.x * grid.voxel_mm.x, direction.y * grid.voxel_mm.y, direction.z * grid.voxel_mm.z},
          dot(grid.center_mm - from, direction)};
}

DetectorFromVoxel detector_from_voxel(const Scan& scan, const View& view, const Grid& grid, Vec3 axis) {
  // Write the voxel in the basis (column step, row step, third); the dual basis reads off its three parts.
  const bool cone = scan.beam == Beam::cone;
  const Vec3 first_pixel = scan.pixel(view, 0, 0);
  const Vec3 from = cone ? view.source : first_pixel;
  const Vec3 third = cone ? first_pixel - view.source : view.source;
  const Vec3 normal = cross(view.column_step, view.row_step);
  double divisor = dot(normal, third);
  if (cone) {
    const double axis_depth = dot(normal, horizontal(axis - view.source)) / divisor;
    if (axis_depth > 1e-9) divisor *= axis_depth;
  }
  return {.column = voxel_plane(grid, from, cross(view.row_step, third) / divisor),
          .row = voxel_plane(grid, from, cross(third, view.column_step) / divisor),
          .depth = cone ? voxel_plane(grid, from, normal / divisor) : VoxelPlane{.at_center = 1}};
}

void apply_mask(SystemGeometry& geometry, Vec3 axis, double radius_mm) {
  const Grid& grid = geometry.grid;
  const Vec3 from_origin = axis - grid.origin();
  geometry.mask = {.center_x = static_cast<float>(from_origin.x / grid.voxel_mm.x),
                   .center_y = static_cast<float>(from_origin.y / grid.voxel_mm.y),
                   .scale_x = static_cast<float>(grid.voxel_mm.x / radius_mm),
                   .scale_y = static_cast<float>(grid.voxel_mm.y / radius_mm)};
  constexpr int kSides = 16;  // its corners are then 2% beyond the circle
  for (int side = 0; side < kSides; ++side) {
    const Vec3 outward = rotated({1, 0, 0}, 2, 2 * kPi * side / kSides);
    geometry.outline = clip(geometry.outline, voxel_plane(grid, axis + kOutlineSlack * radius_mm * outward, outward));
  }
}

void require_clear_of_sources(const SystemGeometry& geometry) {
  for (Index i = 0; i < geometry.view_count(); ++i) {
    for (const Vec3 corner : geometry.outline) {
      const VoxelPlane& depth = geometry.views[i].depth;
      if (depth.at(corner) - std::abs(depth.slope.z) * geometry.grid.middle(2) > kLeastDepth) continue;
      throw InputError(
          "volume.size",
          fmt::format(
              "the volume reaches the source of view {}; check volume.size, volume.voxel_mm and source_to_axis_mm", i));
    }
  }
}

}  // namespace

SystemGeometry make_system_geometry(const Scan& scan, const Grid& grid, Vec3 axis,
                                    std::optional<double> mask_radius_mm) {
  validate(grid);
  SystemGeometry geometry;
  geometry.grid = grid;
  geometry.axis = {(axis.x - grid.center_mm.x) / grid.voxel_mm.x, (axis.y - grid.center_mm.y) / grid.voxel_mm.y, 0};
  geometry.columns = scan.columns;
  geometry.rows = scan.rows;
  for (const View& view : scan.views) geometry.views.push_back(detector_from_voxel(scan, view, grid, axis));
  const double x = grid.middle(0);
  const double y = grid.middle(1);
  geometry.outline = {{-x, -y, 0}, {x, -y, 0}, {x, y, 0}, {-x, y, 0}};
  if (mask_radius_mm) apply_mask(geometry, axis, *mask_radius_mm);
  require_clear_of_sources(geometry);
  return geometry;
}

VoxelMask SystemGeometry::mask_of(Index slice) const {
  if (is_seen_whole(slice)) return mask;
  const float share = seen_shares[slice];
  if (share == 0) return {.center_x = -2, .scale_x = 1};  // a circle beside the grid
  return {mask.center_x, mask.center_y, mask.scale_x / share, mask.scale_y / share};
}

void mask_unseen_rims(SystemGeometry& geometry) {
  // A sample that lies this many rows outside the detector loses as much of its value.
  constexpr double kSlackRows = 0.05;
  const Grid& grid = geometry.grid;
  const VoxelMask& mask = geometry.mask;
  const Vec3 axis{mask.center_x - grid.middle(0), mask.center_y - grid.middle(1), -grid.middle(2)};
  const double last_row = static_cast<double>(geometry.rows - 1);
  std::vector<float> shares(grid.size[2], 1);
  for (const DetectorFromVoxel& view : geometry.views) {
    for (const auto& [row, inward] : {std::pair{-kSlackRows, 1.0}, {last_row + kSlackRows, -1.0}}) {
      // The rays of that row form a plane. A voxel's distance from it is linear, and is least on the mask's rim.
      const VoxelPlane inside{inward * (view.row.slope - row * view.depth.slope),
                              inward * (view.row.at_center - row * view.depth.at_center)};
      const double to_rim = std::hypot(inside.slope.x / mask.scale_x, inside.slope.y / mask.scale_y);
      const double in_first_slice = inside.at(axis);
      for (Index slice = 0; slice < grid.size[2]; ++slice) {
        const double on_axis = in_first_slice + inside.slope.z * static_cast<double>(slice);
        if (on_axis < shares[slice] * to_rim) shares[slice] = on_axis > 0 ? static_cast<float>(on_axis / to_rim) : 0;
      }
    }
  }
  if (std::ranges::min(shares) < 1) geometry.seen_shares = std::move(shares);
}

}  // namespace tomonest
