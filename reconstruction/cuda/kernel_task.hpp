#pragma once

#include <cuda_runtime.h>

#include "reconstruction/cuda/packing.hpp"
#include "reconstruction/data/tiling.hpp"

namespace tomonest::cuda {

/// DetectorFromVoxel in float32. It gives texture coordinates of the whole detector, with the rows that packing adds.
struct alignas(16) ViewMatrix {
  float4 u, v, depth;
  /// A sample's weight is falloff / depth^2 + constant.
  float falloff, constant;
  /// The row of the whole detector at which this view's texture starts. Subtracting it is exact.
  float origin_row;
  /// The row at which the view's window starts.
  int window_row;
};

/// What only the device can know.
struct Counters {
  unsigned long long children = 0;
  unsigned long long failed_launches = 0;
  int launch_error = 0;
  /// Some value did not fit the texture's type.
  int overflow = 0;
};

/// One batch of views and one slab. Kernels, parents and children alike, take it by value.
struct KernelTask {
  float* voxels;
  Box slab;
  float3 middle;
  VoxelMask mask;
  const ViewMatrix* views;
  int view_count;
  /// Views fill one texture after another. Only `kernel: blocks` has more than the first.
  cudaTextureObject_t first_texture;
  const cudaTextureObject_t* textures;
  int views_per_texture;
  /// The whole detector, in texels.
  float2 extent;
  LevelScale levels;
  float anchor;
  Counters* counters;
  /// If not null, each store to a voxel is counted here.
  unsigned* write_counts;
};

}  // namespace tomonest::cuda
