#include "reconstruction/geometry/grid.hpp"

#include <fmt/format.h>

#include "reconstruction/core/error.hpp"

namespace tomonest {

void validate(const Grid& grid) {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.size[axis] < 1 || grid.size[axis] > kMaxSide) {
      throw InputError("volume.size", fmt::format("a volume size of {} is outside the limit of 1 to {} voxels a side",
                                                  fmt::join(grid.size, " x "), kMaxSide));
    }
    if (!(grid.voxel_mm[axis] >= 1e-12 && grid.voxel_mm[axis] < 1e12)) {
      throw InputError("volume.voxel_mm", "voxel_mm must lie between 1e-12 and 1e12");
    }
    if (!(std::abs(grid.center_mm[axis]) < 1e12)) throw InputError("volume.center_mm", "center_mm must be finite");
  }
  constexpr Index kMaxVoxels = Index{1} << 42;
  if (grid.voxels() > kMaxVoxels) {
    throw InputError("volume.size",
                     fmt::format("a volume size of {} is past the limit of 2^42 voxels (16384^3); check voxel_mm too",
                                 fmt::join(grid.size, " x ")));
  }
}

}  // namespace tomonest
