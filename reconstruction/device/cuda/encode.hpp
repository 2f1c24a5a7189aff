#pragma once

#include <cuda_runtime.h>

#include "reconstruction/core/encoding.hpp"
#include "reconstruction/core/statistics.hpp"

namespace tomonest::cuda {

/// Of voxels on the current GPU. It waits for `stream`.
VoxelRange range_on_gpu(const float* voxels, Index count, cudaStream_t stream);

/// Voxels on the GPU: `bands` runs of `length`, which start `pitch` apart.
struct Bands {
  const float* first = nullptr;
  Index length = 0;
  Index pitch = 0;
  Index bands = 0;
};

/// The thread blocks that encode. So few keep the bus busy, and leave the other multiprocessors to the next slab.
inline constexpr int kEncoders = 16;

/// Queues their encoding into `out`, with no gaps, and then zeros up to a multiple of 16 bytes. Each of kEncoders
/// leaves its count in `clipped`. Both may be pinned host memory.
void encode(const Bands& voxels, const Encoding& encoding, void* out, int* clipped, cudaStream_t stream);

}  // namespace tomonest::cuda
