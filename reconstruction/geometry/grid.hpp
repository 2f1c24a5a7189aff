#pragma once

#include <array>
#include <optional>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest {

/// The voxels to reconstruct. Volumes are stored x fastest.
struct Grid {
  std::array<Index, 3> size{};
  Vec3 voxel_mm{1, 1, 1};
  Vec3 center_mm;

  Index slice_voxels() const { return size[0] * size[1]; }
  Index voxels() const { return slice_voxels() * size[2]; }
  Box box() const { return {{0, size[0]}, {0, size[1]}, {0, size[2]}}; }
  Box box_of(Range slices) const { return {{0, size[0]}, {0, size[1]}, slices}; }
  /// The index, along `axis`, that lies at the centre.
  double middle(int axis) const { return 0.5 * static_cast<double>(size[axis] - 1); }
  double position(int axis, double index) const { return center_mm[axis] + (index - middle(axis)) * voxel_mm[axis]; }
  /// From the line along z through `axis` to the farthest corner.
  double farthest_from(Vec3 axis) const {
    const auto along = [&](int i) { return std::abs(center_mm[i] - axis[i]) + (middle(i) + 0.5) * voxel_mm[i]; };
    return std::hypot(along(0), along(1));
  }

  /// The centre of voxel (0, 0, 0).
  Vec3 origin() const { return {position(0, 0), position(1, 0), position(2, 0)}; }
};

/// What is not given follows from the scan: the field of view, one pixel at the axis, and the origin.
struct GridRequest {
  std::optional<std::array<Index, 3>> size;
  std::optional<Vec3> voxel_mm;
  Vec3 center_mm;
  /// `center_mm` was given. A z of 0 that was not gives way to the middle of what a helix sees.
  bool has_center = false;

  bool operator==(const GridRequest&) const = default;
};

/// Throws an InputError for sizes past the limits.
void validate(const Grid& grid);

/// Pieces of one slice and at most 2 MiB, for sinks that can take any.
inline CellShape band_of_rows(const Grid& grid) {
  const Index rows = 2 * kMiB / kFloatBytes / grid.size[0];
  return {grid.size[0], rows < grid.size[1] ? rows : grid.size[1], 1};
}

}  // namespace tomonest
