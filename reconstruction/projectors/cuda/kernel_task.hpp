#pragma once

#include <cuda_runtime.h>

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/projectors/packed/packing.hpp"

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

/// `from` with this weight, in a texture that has `added_rows` before the detector's first.
inline ViewMatrix view_matrix(const DetectorFromVoxel& from, double weight, bool distance_weighted, double added_rows) {
  const auto moved = [&](const VoxelPlane& plane, double texels) {
    const Vec3 slope = plane.slope + texels * from.depth.slope;
    return float4{static_cast<float>(slope.x), static_cast<float>(slope.y), static_cast<float>(slope.z),
                  static_cast<float>(plane.at_center + texels * from.depth.at_center)};
  };
  return {.u = moved(from.column, 0.5),
          .v = moved(from.row, 0.5 + added_rows),
          .depth = moved(from.depth, 0),
          .falloff = distance_weighted ? static_cast<float>(weight) : 0,
          .constant = distance_weighted ? 0 : static_cast<float>(weight)};
}

/// What only the device can know.
struct Counters {
  unsigned long long children = 0;
  unsigned long long failed_launches = 0;
  int launch_error = 0;
  /// Some value did not fit the texture's type.
  int overflow = 0;
  /// Some strip was larger than its plan allows.
  int misfit = 0;
};

/// A batch as `sampling: strips` reads it: windows of upright views, in chunks of eight half floats.
struct UprightViews {
  void* texels;
  /// For each view, the bits of its largest value, if that is too large for half floats.
  const unsigned* peaks;
  int chunks, row_bytes, rows;
  /// The batch's first, in the scan.
  int first_view;
  /// An index of strips::kShapes.
  int shape;
  /// The thread blocks that share a voxel's views. If there are several, they add atomically.
  int shares;
  /// What a sum of 1 stands for. It is a power of two.
  float unit;
  /// The strips' phase changes from one pair of views to the next.
  bool dithered;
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
  /// With it, `views` and `extent` describe the upright views.
  UprightViews upright;
  HelixWeights helix;
  /// One for each of `views`, or null if the scan is no helix.
  const HelixView* helix_views;
};

}  // namespace tomonest::cuda
