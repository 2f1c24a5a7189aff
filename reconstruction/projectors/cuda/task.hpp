#pragma once

#include <cuda_runtime.h>

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/device/cuda/launch_tree.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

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

/// One batch of views and one slab. Each sampling adds what its own kernels read. Parents and children take it by
/// value.
struct BackprojectTask {
  float* voxels;
  Box slab;
  float3 middle;
  VoxelMask mask;
  const ViewMatrix* views;
  int view_count;
  /// The whole detector, in texels.
  float2 extent;
  Counters* counters;
  /// If not null, each store to a voxel is counted here.
  unsigned* write_counts;
};

}  // namespace tomonest::cuda
