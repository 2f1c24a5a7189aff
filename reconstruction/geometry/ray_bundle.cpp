#include "reconstruction/geometry/ray_bundle.hpp"

#include <algorithm>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

/// A vector that is linear in a pixel's column and row.
struct PixelVector {
  Vec3 at_origin, per_column, per_row;

  Vec3 at(double column, double row) const { return at_origin + column * per_column + row * per_row; }
  OverPixels along(int axis, double sign = 1) const {
    return {.at_origin = static_cast<float>(sign * at_origin[axis]),
            .per_column = static_cast<float>(sign * per_column[axis]),
            .per_row = static_cast<float>(sign * per_row[axis])};
  }
};

/// Pluecker's coordinates of a view's rays: each one's direction, and the cross product of any of its points with that.
struct Lines {
  PixelVector direction, moment;
};

/// Voxel size / 2, counted from the grid's centre.
Vec3 origin_voxel(const Grid& grid) {
  Vec3 voxel;
  for (int axis = 0; axis < 3; ++axis) voxel[axis] = grid.size[axis] % 2 == 0 ? 0.5 : 0;
  return voxel;
}

Lines lines_of(const Scan& scan, const View& view, const Grid& grid, Vec3 origin_pixel) {
  const auto in_voxels = [&](Vec3 mm) {
    return Vec3{mm.x / grid.voxel_mm.x, mm.y / grid.voxel_mm.y, mm.z / grid.voxel_mm.z};
  };
  const Vec3 pixel = in_voxels(origin_pixel - grid.center_mm) - origin_voxel(grid);
  if (scan.beam == Beam::parallel) {
    const Vec3 ray = in_voxels(unit(view.source));
    return {
        .direction = {.at_origin = ray},
        .moment = {cross(pixel, ray), cross(in_voxels(view.column_step), ray), cross(in_voxels(view.row_step), ray)}};
  }
  const double length = norm(origin_pixel - view.source);
  const Vec3 source = in_voxels(view.source - grid.center_mm) - origin_voxel(grid);
  const PixelVector ray{in_voxels(origin_pixel - view.source) / length, in_voxels(view.column_step) / length,
                        in_voxels(view.row_step) / length};
  return {.direction = ray,
          .moment = {cross(source, ray.at_origin), cross(source, ray.per_column), cross(source, ray.per_row)}};
}

/// False if all rays advance faster along one other axis. The corners decide, because directions are linear.
bool may_step_along(int axis, const std::array<Vec3, 4>& corners) {
  constexpr double kRounding = 1.001;
  for (const int other : {axis_across(axis, 0), axis_across(axis, 1)}) {
    const double sign = std::copysign(1.0, corners[0][other]);
    const auto is_faster = [&](Vec3 ray) { return sign * ray[other] > kRounding * std::abs(ray[axis]); };
    if (std::all_of(corners.begin(), corners.end(), is_faster)) return false;
  }
  return true;
}

/// plane - less * depth, as RayBundle holds it.
std::array<float, 4> renumbered(const VoxelPlane& plane, double less, const VoxelPlane& depth, Vec3 origin) {
  const Vec3 slope = plane.slope - less * depth.slope;
  return {static_cast<float>(slope.x), static_cast<float>(slope.y), static_cast<float>(slope.z),
          static_cast<float>(plane.at(origin) - less * depth.at(origin))};
}

RayBundle bundle_of(const Scan& scan, const View& view, const DetectorFromVoxel& image, const Grid& grid) {
  const Vec3 origin = origin_voxel(grid);
  const auto nearest = [&](const VoxelPlane& plane, Index size) {
    const double place = image.depth.at(origin) > 0 ? plane.at(origin) / image.depth.at(origin) : 0;
    return std::clamp(std::round(place), 0.0, static_cast<double>(size - 1));
  };
  const double column = nearest(image.column, scan.columns);
  const double row = nearest(image.row, scan.rows);
  const auto [direction, moment] = lines_of(scan, view, grid, scan.pixel(view, column, row));
  const double last_column = static_cast<double>(scan.columns - 1) - column;
  const double last_row = static_cast<double>(scan.rows - 1) - row;
  const std::array corners{direction.at(-column, -row), direction.at(last_column, -row),
                           direction.at(-column, last_row), direction.at(last_column, last_row)};

  RayBundle bundle{.column = renumbered(image.column, column, image.depth, origin),
                   .row = renumbered(image.row, row, image.depth, origin),
                   .depth = renumbered(image.depth, 0, {}, origin),
                   .origin_column = static_cast<int>(column),
                   .origin_row = static_cast<int>(row)};
  for (int axis = 0; axis < 3; ++axis) {
    bundle.direction[axis] = direction.along(axis);
    if (may_step_along(axis, corners)) bundle.axes |= 1U << axis;
    for (int which = 0; which < 2; ++which) {
      const int across = axis_across(axis, which);
      const double handedness = across == (axis + 1) % 3 ? -1 : 1;
      bundle.crossings[axis][which] = {.offset = moment.along(3 - axis - across, handedness),
                                       .slope = direction.along(across)};
    }
  }
  const double lean = norm(horizontal(view.row_step)) / std::abs(view.row_step.z);
  if (!bundle.uses(2) && lean < std::tan(radians(35))) bundle.stance = lean == 0 ? Stance::upright : Stance::leaning;
  return bundle;
}

/// A ray samples the voxels that lie within one step of it along each axis.
Index margin_of(const SystemGeometry& system) {
  const auto sum_of_sizes = [](Vec3 v) { return std::abs(v.x) + std::abs(v.y) + std::abs(v.z); };
  const auto rows = static_cast<double>(system.rows);
  double most = 0;
  for (const DetectorFromVoxel& view : system.views) {
    const double rise = std::max(sum_of_sizes(view.row.slope), sum_of_sizes(view.row.slope - rows * view.depth.slope));
    for (const Vec3 corner : system.outline) {
      const double depth = view.depth.at(corner) - std::abs(view.depth.slope.z) * system.grid.middle(2);
      most = std::max(most, rise / depth);
    }
  }
  return static_cast<Index>(std::min(most, static_cast<double>(kMaxViews))) + 2;
}

}  // namespace

RayGeometry make_ray_geometry(const Scan& scan, const Grid& grid, Vec3 axis, std::optional<double> mask_radius_mm) {
  validate(scan);
  if (scan.curve_radius_mm != 0)
    throw InputError("geometry.detector",
                     "the X-ray transform needs a flat detector; fdk and iterative rebin a curved one");
  RayGeometry geometry{.system = make_system_geometry(scan, grid, axis, mask_radius_mm)};
  for (Index view = 0; view < scan.view_count(); ++view)
    geometry.bundles.push_back(bundle_of(scan, scan.views[view], geometry.system.views[view], grid));
  geometry.margin = margin_of(geometry.system);
  return geometry;
}

}  // namespace tomonest
