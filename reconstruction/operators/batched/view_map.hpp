#pragma once

#include <vector>

#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/operators/batched/members.hpp"

namespace tomonest::batched {

using Triple = std::array<float, 3>;

/// A linear function of a voxel's index, counted from the grid's centre.
struct alignas(16) OverVoxels {
  Triple slope{};
  float at_center = 0;

  TOMONEST_HOST_DEVICE float at(const Triple& voxel) const {
    return fmaf(slope[0], voxel[0], fmaf(slope[1], voxel[1], fmaf(slope[2], voxel[2], at_center)));
  }
  TOMONEST_HOST_DEVICE OverVoxels less(float factor, const OverVoxels& other) const {
    return {.slope = {fmaf(-factor, other.slope[0], slope[0]), fmaf(-factor, other.slope[1], slope[1]),
                      fmaf(-factor, other.slope[2], slope[2])},
            .at_center = fmaf(-factor, other.at_center, at_center)};
  }
};

/// DetectorFromVoxel in float32.
struct ViewMap {
  OverVoxels column, row, depth;
  float weight = 1;
};

inline std::vector<ViewMap> view_maps(const SystemGeometry& geometry) {
  const auto rounded = [](const VoxelPlane& plane) {
    const auto [x, y, z] = plane.slope;
    return OverVoxels{{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)},
                      static_cast<float>(plane.at_center)};
  };
  std::vector<ViewMap> maps;
  maps.reserve(geometry.views.size());
  for (const DetectorFromVoxel& view : geometry.views)
    maps.push_back({rounded(view.column), rounded(view.row), rounded(view.depth), static_cast<float>(view.weight)});
  return maps;
}

/// Of a grid and of a scan.
struct Sizes {
  std::array<int, 3> grid{};
  int columns = 0, rows = 0, views = 0;

  static Sizes of(const SystemGeometry& geometry) {
    const auto [x, y, z] = geometry.grid.size;
    return {.grid = {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)},
            .columns = static_cast<int>(geometry.columns),
            .rows = static_cast<int>(geometry.rows),
            .views = static_cast<int>(geometry.view_count())};
  }

  constexpr Index voxels() const { return Index{grid[0]} * grid[1] * grid[2]; }
  constexpr Index pixels() const { return Index{columns} * rows * views; }
  constexpr Index voxel(Index x, Index y, Index z) const { return (z * grid[1] + y) * grid[0] + x; }
  constexpr Index pixel(Index column, Index row, Index view) const { return (view * rows + row) * columns + column; }
  constexpr float middle(int axis) const { return 0.5F * static_cast<float>(grid[axis] - 1); }
  constexpr Triple from_center(int x, int y, int z) const {
    return {static_cast<float>(x) - middle(0), static_cast<float>(y) - middle(1), static_cast<float>(z) - middle(2)};
  }
};

}  // namespace tomonest::batched
