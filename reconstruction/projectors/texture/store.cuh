#pragma once

#include "reconstruction/projectors/cuda/half_range.cuh"
#include "reconstruction/projectors/texture/store.hpp"

namespace tomonest::cuda {

inline constexpr int kStoreThreads = 256;
/// A thread block stores a square of texels.
inline constexpr int kStoreSide = 32;

/// Zero outside the window and the detector.
__device__ inline float pixel_at(const FilteredViews& views, const ViewMatrix& matrix, int column, int row) {
  const bool inside =
      column < views.columns && row >= 0 && row < views.rows && matrix.window_row + row < views.detector_rows;
  return inside ? views.scale * views.pixels[blockIdx.z * views.view_floats + Index{row} * views.columns + column] : 0;
}

__device__ inline int first_texel_row(const ViewMatrix& matrix) {
  return matrix.window_row - static_cast<int>(matrix.origin_row);
}

}  // namespace tomonest::cuda
