#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/views/filtering/ray_weight.hpp"

namespace tomonest {

/// The points from + t along, in the voxels of a grid. Voxel i spans from i to i + 1.
struct VoxelLine {
  std::array<float, 3> from, along;
};

/// The rays of one view of a flat detector. Along each, t counts mm.
struct PixelRays {
  std::array<PixelPlane, 3> pixel_mm, direction;
  std::array<float, 3> voxels_per_mm, centre;

  /// It starts where it is nearest to the grid's centre.
  TOMONEST_HOST_DEVICE VoxelLine of(float column, float row) const {
    VoxelLine line{};
    float squares = 0;
    float past = 0;
    for (int axis = 0; axis < 3; ++axis) {
      line.from[axis] = pixel_mm[axis].at(column, row);
      line.along[axis] = direction[axis].at(column, row);
      squares += line.along[axis] * line.along[axis];
      past += line.from[axis] * line.along[axis];
    }
    const float inverse = 1 / sqrtf(squares);
    for (int axis = 0; axis < 3; ++axis) {
      line.along[axis] *= inverse;
      line.from[axis] = (line.from[axis] - past * inverse * line.along[axis]) * voxels_per_mm[axis] + centre[axis];
      line.along[axis] *= voxels_per_mm[axis];
    }
    return line;
  }
};

std::vector<PixelRays> pixel_rays(const Scan& detector, const Grid& grid);

/// Narrows a stretch of t to where the line lies between `low` and `high` along an axis.
TOMONEST_HOST_DEVICE inline void clip(const VoxelLine& line, int axis, float low, float high,
                                      std::array<float, 2>& stretch) {
  const float step = fabsf(line.along[axis]) > 1e-12F ? line.along[axis] : 1e-12F;
  const float one = (low - line.from[axis]) / step;
  const float other = (high - line.from[axis]) / step;
  stretch = {std::max(stretch[0], std::min(one, other)), std::min(stretch[1], std::max(one, other))};
}

}  // namespace tomonest
