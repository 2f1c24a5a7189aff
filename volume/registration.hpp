#pragma once

#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest {

/// Some voxels of a volume, x fastest.
struct VoxelBlock {
  Box box;
  std::vector<float> voxels;
  /// For each (x, y): the slices that its mask has left. Empty if that is all of them.
  std::vector<Range> seen;

  bool has_seen(Index x, Index y, Index z) const {
    return seen.empty() || seen[box.offset(x, y, box.z.begin)].contains(z);
  }
};

/// The block's values at the voxels of `box`, if its voxel i lies at i + `place`. It interpolates with cubics. Within
/// half a voxel the edges repeat, and farther out all is 0.
VoxelBlock moved(const VoxelBlock& block, Vec3 place, const Box& box);

struct Registration {
  /// Where the second block must be placed, as for `moved`.
  Vec3 place;
  /// The blocks change along z by more than their noise, so that `place.z` is known. Otherwise it is 0.
  bool found = false;
  /// What differs beyond the noise, as a share of the blocks' RMS.
  double difference = 0;
  bool agree = false;
};

/// Matches the bottom of an `upper` volume to the top of a `lower` one. It tries up to `reach` slices each way. Both
/// have the same x and y, and the slices near their own ends count less, because a cone spoils those.
Registration register_blocks(VoxelBlock lower, VoxelBlock upper, Index reach);

}  // namespace tomonest
