#pragma once

#include "reconstruction/projectors/joseph/rays.cuh"

// What the transpose's kernels share: the band as they read it, and the pixels near a voxel's image.
namespace tomonest::joseph {

/// In pixels: more than float32's error in a voxel's image.
inline constexpr float kSlack = 0.02F;

/// A band times the lengths of its rays' steps, as `blocked_floats` counts it.
struct BlockedBand {
  float* floats;
  int first_view, end_view;
  int first_row, end_row;
  int blocks;

  /// Row 0 of a column, whether the band has it or not. The next row is kBlockColumns further.
  __device__ float* column(int view, int column) const {
    const int block = (view - first_view) * blocks + column / unsigned{kBlockColumns};
    const Index rows_before = Index{block} * (end_row - first_row) - first_row;
    return floats + rows_before * kBlockColumns + column % unsigned{kBlockColumns};
  }
};

__device__ inline float at(const std::array<float, 4>& plane, float3 voxel) {
  return fmaf(plane[0], voxel.x, fmaf(plane[1], voxel.y, fmaf(plane[2], voxel.z, plane[3])));
}

/// Pixels from `first` to `last`, counted from the bundle's origin.
struct Span {
  float first, last;
};

/// The pixels within `reach` of `centre`, of those from `begin` up to `end`.
__device__ inline Span pixels_near(float centre, float reach, int begin, int end) {
  return {fmaxf(ceilf(centre - reach - kSlack), static_cast<float>(begin)),
          fminf(floorf(centre + reach + kSlack), static_cast<float>(end - 1))};
}

__device__ inline Span rows_of(const BlockedBand& band, const RayBundle& bundle) {
  return {static_cast<float>(band.first_row - bundle.origin_row),
          static_cast<float>(band.end_row - 1 - bundle.origin_row)};
}

}  // namespace tomonest::joseph
