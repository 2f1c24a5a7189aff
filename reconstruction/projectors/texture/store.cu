#include <cuda_fp16.h>

#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/cuda/half_range.cuh"
#include "reconstruction/projectors/texture/store.hpp"

namespace tomonest::cuda {
namespace {

constexpr int kThreads = 256;
/// A thread block stores a square of texels.
constexpr int kSide = 32;

/// Zero outside the window and the detector.
__device__ float pixel_at(const FilteredViews& views, const ViewMatrix& matrix, int column, int row) {
  const bool inside =
      column < views.columns && row >= 0 && row < views.rows && matrix.window_row + row < views.detector_rows;
  return inside ? views.scale * views.pixels[blockIdx.z * views.view_floats + Index{row} * views.columns + column] : 0;
}

/// A thread block searches some rows. With no `matrices`, views are whole, and all share the first peak.
__global__ void __launch_bounds__(kThreads) note_peaks(FilteredViews views, const ViewMatrix* matrices, float least) {
  const ViewMatrix matrix = matrices != nullptr ? matrices[blockIdx.z] : ViewMatrix{};
  float most = 0;
  for (int column = threadIdx.x; column < views.columns; column += kThreads) {
#pragma unroll 8
    for (int row = 0; row < kSide; ++row)
      most = fmaxf(most, fabsf(pixel_at(views, matrix, column, blockIdx.y * kSide + row)));
  }
  note_peak(most, least, views.peaks + (matrices != nullptr ? blockIdx.z : 0));
}

__global__ void restore_weights(ViewMatrix* matrices, const unsigned* peaks) {
  ViewMatrix& matrix = matrices[blockIdx.x];
  matrix.falloff = ldexpf(matrix.falloff, excess_of(peaks[blockIdx.x]));
  matrix.constant = ldexpf(matrix.constant, excess_of(peaks[blockIdx.x]));
}

__device__ int first_texel_row(const ViewMatrix& matrix) {
  return matrix.window_row - static_cast<int>(matrix.origin_row);
}

__global__ void __launch_bounds__(kThreads)
    store_plain(FilteredViews views, const ViewMatrix* matrices, cudaSurfaceObject_t surface, Counters* counters) {
  const ViewMatrix& matrix = matrices[blockIdx.z];
  const int column = blockIdx.x * kSide + threadIdx.x % 16 + threadIdx.x / 32 % 2 * 16;
  const int top = blockIdx.y * kSide + threadIdx.x / 16 % 2 + threadIdx.x / 64 * 8;
  for (int row = top; row < top + 8; row += 2) {
    if (column >= views.columns || row >= views.rows) continue;
    const float value = pixel_at(views, matrix, column, row);
    if (!isfinite(value)) counters->overflow = 1;
    if (views.peaks != nullptr) note_peak(value, 1 << kHalfExponent, views.peaks + blockIdx.z);
    surf2DLayeredwrite(value, surface, column * int{sizeof(float)}, first_texel_row(matrix) + row, blockIdx.z);
  }
}

/// A warp covers 16 columns of two adjacent rows, which fills whole sectors of the array's memory. Each thread makes
/// four texels, two rows apart, so that one load from shared memory serves several of them.
__global__ void __launch_bounds__(kThreads)
    store_packed(FilteredViews views, const ViewMatrix* matrices, const __grid_constant__ PackTaps taps, int levels,
                 int reach, cudaSurfaceObject_t surface, Counters* counters) {
  constexpr int kPitch = kSide + 16;       // the warp's two rows fall in different banks
  constexpr float kHalfLimit = 65504 / 2;  // the taps' sizes add up to less than 2
  __shared__ float staged[kSide + 2 * kMaxPackReach][kPitch];
  const ViewMatrix& matrix = matrices[blockIdx.z];
  const float own_scale = views.peaks != nullptr ? ldexpf(1, -excess_of(views.peaks[blockIdx.z])) : 1;
  for (int row = threadIdx.x / kSide; row < kSide + 2 * reach; row += kThreads / kSide) {
    const float value = own_scale * pixel_at(views, matrix, blockIdx.x * kSide + threadIdx.x % kSide,
                                             blockIdx.y * kSide + row - 2 * reach);
    if (!(fabsf(value) < kHalfLimit)) counters->overflow = 1;
    staged[row][threadIdx.x % kSide] = value;
  }
  __syncthreads();

  const int x = threadIdx.x % 16 + threadIdx.x / 32 % 2 * 16;
  const int y = threadIdx.x / 16 % 2 + threadIdx.x / 64 * 8;
  const int column = blockIdx.x * kSide + x;
  const int top = blockIdx.y * kSide + y;
  const int first_row = first_texel_row(matrix);
  if (column >= views.columns) return;
  for (int level = 0; level < levels; ++level) {
    float texels[4][4] = {};
#pragma unroll
    for (int channel = 0; channel < 4; ++channel) {
      const float* first = &staged[y + reach + taps.first[level][channel]][x];
      float rows[kPackTaps + 6];
#pragma unroll
      for (int i = 0; i < kPackTaps + 6; ++i) rows[i] = first[i * kPitch];
#pragma unroll
      for (int t = 0; t < 4; ++t) {
#pragma unroll
        for (int i = 0; i < kPackTaps; ++i) {
          texels[t][channel] = fmaf(taps.weights[level][channel][i], rows[2 * t + i], texels[t][channel]);
        }
      }
    }
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      const auto bits = [&](int channel) { return __half_as_ushort(__float2half_rn(texels[t][channel])); };
      if (top + 2 * t >= views.rows + 2 * reach) continue;
      surf2DLayeredwrite(make_ushort4(bits(0), bits(1), bits(2), bits(3)), surface, column * int{sizeof(ushort4)},
                         first_row + top + 2 * t, blockIdx.z * levels + level);
    }
  }
}

}  // namespace

void find_peak(const FilteredViews& views, int count, unsigned* peak, cudaStream_t stream) {
  FilteredViews searched = views;
  searched.peaks = peak;
  note_peaks<<<dim3(1, ceil_div(views.rows, kSide), count), kThreads, 0, stream>>>(searched, nullptr, 0);
  check(cudaGetLastError(), "launching the search for a peak");
}

void store_views(const FilteredViews& views, const ViewMatrix* matrices, int count, const Packing* packing,
                 cudaSurfaceObject_t surface, Counters* counters, cudaStream_t stream) {
  const int reach = packing != nullptr ? packing->reach : 0;
  const dim3 grid(ceil_div(views.columns, kSide), ceil_div(views.rows + 2 * reach, kSide), count);
  if (packing != nullptr) {
    if (views.peaks != nullptr) {
      note_peaks<<<dim3(1, grid.y, count), kThreads, 0, stream>>>(views, matrices, 1 << kHalfExponent);
      restore_weights<<<count, 1, 0, stream>>>(const_cast<ViewMatrix*>(matrices), views.peaks);
    }
    store_packed<<<grid, kThreads, 0, stream>>>(views, matrices, packing->taps, packing->levels.count, reach, surface,
                                                counters);
  } else {
    store_plain<<<grid, kThreads, 0, stream>>>(views, matrices, surface, counters);
  }
  check(cudaGetLastError(), "launching the copy to textures");
}

}  // namespace tomonest::cuda
