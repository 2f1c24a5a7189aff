#pragma once

#include <cuda_runtime.h>

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/geometry/helix_weights.hpp"

namespace tomonest::strips {

/// Queues a pass that sets to zero the voxels of a slab that the helix does not show from all directions. `middle` is
/// the grid's.
void mask_helix(const HelixWeights& helix, const Box& slab, float3 middle, float* voxels, cudaStream_t stream);

}  // namespace tomonest::strips
