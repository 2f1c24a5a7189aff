#pragma once

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/projector.hpp"

namespace tomonest::cpu {

/// Joseph's projector and its transpose, on all threads. The references must outlive it.
std::unique_ptr<Projector> make_joseph(const RayGeometry& geometry, const Observer& observer);

/// It works on one brick of voxels at a time, which stays in a core's cache.
inline constexpr CellShape kJosephBrick{64, 64, 16};

/// A brick's voxels, x fastest, with a border: one voxel before them along each axis, and two after.
struct PaddedBrick {
  Box box;
  float* floats = nullptr;

  static Box padded(const Box& box) {
    return {{box.x.begin - 1, box.x.end + 2}, {box.y.begin - 1, box.y.end + 2}, {box.z.begin - 1, box.z.end + 2}};
  }
  float& at(Index x, Index y, Index z) const { return floats[padded(box).offset(x, y, z)]; }
};

/// Adds the brick's line integrals to `columns` of one view of the band. The brick's border is zero.
void project_brick(const RayGeometry& geometry, const PaddedBrick& brick, const Band& band, Index view, Range columns);

/// Adds the transpose of that to the brick, for all columns. What falls on the border means nothing.
void spread_over_brick(const RayGeometry& geometry, const PaddedBrick& brick, const Band& band, Index view);

}  // namespace tomonest::cpu
