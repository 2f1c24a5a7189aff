#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "reconstruction/geometry/system_geometry.hpp"

// The rays of a scan as Joseph's method follows them. A ray steps from plane to plane of voxels, along the axis on
// which it advances fastest, and interpolates between the four voxels around each crossing.
namespace tomonest {

/// A linear function of a pixel, counted from its bundle's origin. Its roundings are spelt out, because the forward
/// projection and its transpose must find the same ray to the bit.
struct OverPixels {
  float at_origin = 0, per_column = 0, per_row = 0;

  TOMONEST_HOST_DEVICE float in_origin_row(float column) const { return fmaf(column, per_column, at_origin); }
  TOMONEST_HOST_DEVICE float at(float column, float row) const { return fmaf(row, per_row, in_origin_row(column)); }
};

/// A ray crosses plane i of its axis at (offset + i slope) / its own direction along that axis.
struct Crossing {
  OverPixels offset, slope;
};

/// The two axes that lie in the planes of `axis`, in rising order.
constexpr int axis_across(int axis, int which) { return which == 0 ? (axis == 0 ? 1 : 0) : (axis == 2 ? 1 : 2); }

/// How a detector stands to the z axis, from the most special case on. In the first two, no ray steps along z.
enum class Stance {
  /// The rays of a detector column lie in one plane along z.
  upright,
  /// A detector column lies within 35 degrees of z.
  leaning,
  any
};

/// One view's rays. Voxels are counted from voxel size / 2 of the grid, and pixels from one near its image. That keeps
/// the numbers small, wherever the source is.
struct alignas(16) RayBundle {
  /// In voxels. It is 1 mm long at the origin.
  std::array<OverPixels, 3> direction;
  /// For each axis that a ray may step along, and each of the two across it.
  std::array<std::array<Crossing, 2>, 3> crossings;
  /// DetectorFromVoxel in this numbering: the slopes along x, y and z, and the value at voxel 0.
  std::array<float, 4> column, row, depth;
  int origin_column = 0, origin_row = 0;
  /// A bit for each axis that some ray may step along.
  unsigned axes = 0;
  Stance stance = Stance::any;

  TOMONEST_HOST_DEVICE bool uses(int axis) const { return (axes >> axis & 1) != 0; }
};

/// All that the forward projection and its adjoint know of a scan and a grid.
struct RayGeometry {
  /// Voxels outside its mask count as zero.
  SystemGeometry system;
  std::vector<RayBundle> bundles;
  /// The rows that a ray may lie from the image of a voxel that it samples.
  Index margin = 0;

  const Grid& grid() const { return system.grid; }
  /// Columns, rows and views.
  std::array<Index, 3> view_size() const { return {system.columns, system.rows, system.view_count()}; }
  Index bytes() const { return system.view_count() * Index{sizeof(RayBundle) + sizeof(DetectorFromVoxel)}; }
};

/// The arguments and the errors are those of `make_system_geometry`.
RayGeometry make_ray_geometry(const Scan& scan, const Grid& grid, Vec3 axis = {},
                              std::optional<double> mask_radius_mm = std::nullopt);

}  // namespace tomonest
