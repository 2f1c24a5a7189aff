#pragma once

#include "reconstruction/core/observer.hpp"
#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/projectors/cpu/sizes.hpp"

namespace tomonest::cpu {

/// Filtered views in host memory, one ViewLayout after another.
struct Batch {
  const float* pixels = nullptr;
  Range views;
  const Footprint* footprint = nullptr;
  /// A power of two that the pixels have been multiplied by.
  float scale = 1;
};

/// The vectors run along x. A helix's weights are found along z.
inline bool is_thin(const SystemGeometry& geometry) {
  return geometry.grid.size[2] <= kThinCell.z && !geometry.is_helical();
}

/// Adds the batch to `voxels`, a dense array of `slab`, on all threads.
void backproject(const SystemGeometry& geometry, const Batch& batch, const Box& slab, float* voxels,
                 const Observer& observer);

/// The voxels that one vector instruction sums.
Index vector_lanes();

}  // namespace tomonest::cpu
