#pragma once

#include "reconstruction/device/cuda/constants.cuh"
#include "reconstruction/projectors/joseph/kernels.hpp"

namespace tomonest::joseph {

using cuda::kWhole;
using cuda::kWholeBits;

/// One pixel's ray. Its column and row are counted from the bundle's origin.
struct Ray {
  float column, row;
  float x, y, z;

  __device__ Ray(const RayBundle& bundle, float column, float row)
      : column(column),
        row(row),
        x(bundle.direction[0].at(column, row)),
        y(bundle.direction[1].at(column, row)),
        z(bundle.direction[2].at(column, row)) {}

  static __device__ Ray of_pixel(const RayBundle& bundle, Index column, Index row) {
    return {bundle, static_cast<float>(static_cast<int>(column) - bundle.origin_column),
            static_cast<float>(static_cast<int>(row) - bundle.origin_row)};
  }

  /// That which it steps along.
  __device__ int axis() const {
    if (fabsf(x) >= fmaxf(fabsf(y), fabsf(z))) return 0;
    return fabsf(y) >= fabsf(z) ? 1 : 2;
  }
  __device__ float along(int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  __device__ float length_mm(const Rays& rays) const {
    const float3 mm{x * rays.voxel_mm[0], y * rays.voxel_mm[1], z * rays.voxel_mm[2]};
    return sqrtf(fmaf(mm.x, mm.x, fmaf(mm.y, mm.y, mm.z * mm.z)));
  }
  __device__ float step_mm(const Rays& rays) const { return length_mm(rays) / fabsf(along(axis())); }
};

/// Where the rays of one detector column cross the planes of an axis, times their direction along that axis.
struct ColumnCrossing {
  float offset, offset_per_row, slope, slope_per_row;

  __device__ ColumnCrossing(const Crossing& crossing, float column)
      : offset(crossing.offset.in_origin_row(column)),
        offset_per_row(crossing.offset.per_row),
        slope(crossing.slope.in_origin_row(column)),
        slope_per_row(crossing.slope.per_row) {}

  __device__ float in_origin_row(float plane) const { return fmaf(plane, slope, offset); }
  __device__ float per_row(float plane) const { return fmaf(plane, slope_per_row, offset_per_row); }
  __device__ float at(float plane, float row) const { return fmaf(row, per_row(plane), in_origin_row(plane)); }
};

/// A crossing's distance from a voxel, rounded once. `inverse` is the reciprocal of the ray's direction.
__device__ inline float distance(float crossing, float inverse, float voxel) { return fmaf(crossing, inverse, -voxel); }

/// A thread for each pixel of a band, with its blocks along x.
inline constexpr int kPixelThreads = 256;
inline dim3 pixel_blocks(Index columns, Index rows, Index views) {
  return dim3(ceil_div(columns, kPixelThreads), rows, views);
}

}  // namespace tomonest::joseph
