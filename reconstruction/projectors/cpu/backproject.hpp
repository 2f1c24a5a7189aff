#pragma once

#include <string>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/projectors/cpu/sizes.hpp"

namespace tomonest::cpu {

/// Filtered views in host memory, one ViewLayout after another.
struct Batch {
  const float* pixels = nullptr;
  Range views;
  const Footprint* footprint = nullptr;
};

/// The vectors run along x. A helix's weights are found along z.
inline bool is_thin(const SystemGeometry& geometry) {
  return geometry.grid.size[2] <= kThinCell.z && !geometry.is_helical();
}

/// Adds the batch to `voxels`, a dense array of `slab`, on all threads.
void backproject(const SystemGeometry& geometry, const Batch& batch, const Box& slab, float* voxels,
                 const Observer& observer);

/// The vector instructions that were chosen for this processor.
std::string instruction_set();
/// The voxels that one of them sums.
Index vector_lanes();

}  // namespace tomonest::cpu
