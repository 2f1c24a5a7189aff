#include <cuda_fp16.h>

#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/cuda/half_range.cuh"
#include "reconstruction/projectors/strips/resample.hpp"
#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/taps.hpp"
#include "reconstruction/projectors/texture/store.cuh"

namespace tomonest::strips {
namespace {

/// A thread makes four columns of a band of texel rows, and keeps the pixels under its taps as it goes down.
constexpr int kThreads = 64;
constexpr int kColumns = 4;
constexpr int kBand = 128;

/// One texel row's taps, times the view's gain.
struct alignas(16) RowTaps {
  float weights[kTaps];
};

/// The pixel of the first tap, and the phase, for a place that is counted in phases.
__device__ int first_tap(int place) { return (place >> 6) - kTapsBefore; }
__device__ RowTaps taps_at(const float4* table, int place) {
  static_assert(kPhases == 1 << 6 && kTaps == 8);
  const float4 low = __ldg(table + place % unsigned{kPhases} * 2);
  const float4 high = __ldg(table + place % unsigned{kPhases} * 2 + 1);
  return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

/// A warp takes this many columns of one row.
constexpr int kShearedColumns = 256;
constexpr int kShearedRows = 8;

__global__ void __launch_bounds__(32 * kShearedRows)
    shear_rows(cuda::FilteredViews views, const cuda::ViewMatrix* matrices, Resampling resampling, int columns,
               cudaSurfaceObject_t surface, cuda::Counters* counters) {
  const cuda::ViewMatrix& matrix = matrices[blockIdx.z];
  const int row = blockIdx.y * kShearedRows + threadIdx.x / 32;
  if (row >= views.rows) return;
  const int detector_row = matrix.window_row + row;
  const PixelsFromTexels& pixels = resampling.views[blockIdx.z].pixels;
  const auto first = static_cast<float>(pixels.first_column_at(detector_row) * kPhases);
  const auto width = static_cast<float>(pixels.width_at(detector_row) * kPhases);
  const float* values = views.pixels + blockIdx.z * views.view_floats + Index{row} * views.columns;
  const unsigned measured = detector_row < views.detector_rows ? views.columns : 0;
  const int end = min(columns, (blockIdx.x + 1) * kShearedColumns);
#pragma unroll 2
  for (int column = blockIdx.x * kShearedColumns + threadIdx.x % 32; column < end; column += 32) {
    const int place = __float2int_rn(fmaf(static_cast<float>(column), width, first));
    const RowTaps taps = taps_at(resampling.column_taps, place);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kTaps; ++i) {
      const int at = first_tap(place) + i;
      sum = fmaf(taps.weights[i], static_cast<unsigned>(at) < measured ? __ldg(values + at) : 0, sum);
    }
    sum *= views.scale;
    if (!isfinite(sum)) counters->overflow = 1;
    cuda::note_peak(sum, 1 << cuda::kHalfExponent, views.peaks + blockIdx.z);
    surf2DLayeredwrite(sum, surface, column * int{sizeof(float)}, cuda::first_texel_row(matrix) + row, blockIdx.z);
  }
}

/// One view's window in the texture, seen along the texel columns.
struct Window {
  cudaTextureObject_t texture;
  int first_column;
  float origin_row;
  int first_row, end_row;

  __device__ Window(cudaTextureObject_t texture, const cuda::ViewMatrix& matrix, int detector_rows,
                    const Resampling& resampling)
      : texture(texture),
        first_column(
            resampling.column_taps != nullptr ? 0 : static_cast<int>(resampling.views[blockIdx.z].pixels.first_column)),
        origin_row(matrix.origin_row),
        first_row(matrix.window_row),
        end_row(min(matrix.window_row + resampling.window_rows, detector_rows)) {}

  /// The detector's `row` under a texel column. Other slabs' rows may linger around the window.
  __device__ float at(int row, int column) const {
    const float v = row >= first_row && row < end_row ? static_cast<float>(row) - origin_row + 0.5F : -1;
    return tex2DLayered<float>(texture, static_cast<float>(first_column + column) + 0.5F, v, blockIdx.z);
  }
};

/// Both views of a pair take the scale of the larger.
__device__ float pair_scale(const UprightViews& upright) {
  const unsigned other = min(blockIdx.z ^ 1, gridDim.z - 1);
  return ldexpf(1, -cuda::excess_of(max(upright.peaks[blockIdx.z], upright.peaks[other])));
}

/// Finds the taps of a row of this block's upright view. Returns the detector's row under the first.
__device__ int find_taps(const Resampling& resampling, const UprightViews& upright, int detector_rows, int texel_row,
                         RowTaps& taps) {
  // A tap that is smaller is a rounding error, and need not be read.
  constexpr float kLeastTap = 1e-6F;
  const ViewToResample& view = resampling.views[blockIdx.z];
  const double row =
      fmin(fmax(view.pixels.row(view.first_texel_row + texel_row), -2.0 * kTaps), detector_rows + 2.0 * kTaps);
  const auto width = static_cast<float>(resampling.distance_weighted ? view.pixels.width_at(row) : 1);
  const float gain = view.gain * width * width * pair_scale(upright);
  const int place = __double2int_rn(row * kPhases);
  RowTaps found = taps_at(resampling.row_taps, place);
  for (float& weight : found.weights) weight = fabsf(weight) < kLeastTap ? 0 : weight * gain;
  taps = found;
  return first_tap(place);
}

constexpr int kLevelThreads = 256;

/// A thread block makes eight slices of a level view.
__global__ void __launch_bounds__(kLevelThreads)
    resample_level(cudaTextureObject_t texture, const cuda::ViewMatrix* matrices, int detector_rows,
                   Resampling resampling, UprightViews upright) {
  __shared__ RowTaps row_taps[kChunk];
  __shared__ int first_rows[kChunk];
  if (const int i = threadIdx.x; i < kChunk)
    first_rows[i] = find_taps(resampling, upright, detector_rows, blockIdx.y * kChunk + i, row_taps[i]);
  __syncthreads();
  const Window window(texture, matrices[blockIdx.z], detector_rows, resampling);
  uint4* out = static_cast<uint4*>(upright.texels) + (Index{blockIdx.z} * upright.rows + blockIdx.y) * upright.chunks;
  for (int column = threadIdx.x; column < upright.chunks; column += kLevelThreads) {
    float sums[kChunk] = {};
#pragma unroll 1
    for (int tap = 0; tap < kTaps; ++tap) {
      float pixels[kChunk];
#pragma unroll
      for (int i = 0; i < kChunk; ++i)
        pixels[i] = row_taps[i].weights[tap] != 0 ? window.at(first_rows[i] + tap, column) : 0;
#pragma unroll
      for (int i = 0; i < kChunk; ++i) sums[i] = fmaf(row_taps[i].weights[tap], pixels[i], sums[i]);
    }
    alignas(uint4) __half halves[kChunk];
#pragma unroll
    for (int i = 0; i < kChunk; ++i) halves[i] = __float2half_rn(sums[i]);
    out[column] = *reinterpret_cast<const uint4*>(halves);
  }
}

__global__ void __launch_bounds__(kThreads)
    resample_band(cudaTextureObject_t texture, const cuda::ViewMatrix* matrices, int detector_rows,
                  Resampling resampling, UprightViews upright) {
  __shared__ RowTaps row_taps[kBand];
  __shared__ int first_rows[kBand];
  const int top = blockIdx.y * kBand;
  const int rows = min(kBand, upright.rows - top);
  // The band is made in the order of the detector's rows.
  const int direction = resampling.views[blockIdx.z].pixels.rows_per_texel > 0 ? 1 : -1;
  const int start = direction > 0 ? top : top + rows - 1;
  for (int i = threadIdx.x; i < rows; i += kThreads)
    first_rows[i] = find_taps(resampling, upright, detector_rows, start + direction * i, row_taps[i]);
  __syncthreads();

  const int column = (blockIdx.x * kThreads + threadIdx.x) * kColumns;
  if (column >= upright.chunks * kChunk) return;
  const Window window(texture, matrices[blockIdx.z], detector_rows, resampling);
  const Index pitch = Index{upright.chunks} * kChunk / kColumns;
  auto* out =
      static_cast<uint2*>(upright.texels) + (Index{blockIdx.z} * upright.rows + start) * pitch + column / kColumns;
  // One row more than the taps need is on its way.
  float pixels[kTaps + 1][kColumns] = {};
  int first_row = first_rows[0] - kTaps - 1;
  for (int i = 0; i < rows; ++i, out += direction * pitch) {
#pragma unroll 1
    for (const int wanted = first_rows[i]; first_row < wanted; ++first_row) {
#pragma unroll
      for (int k = 0; k < kTaps * kColumns; ++k)
        pixels[k / kColumns][k % kColumns] = pixels[k / kColumns + 1][k % kColumns];
#pragma unroll
      for (int k = 0; k < kColumns; ++k) pixels[kTaps][k] = window.at(first_row + kTaps + 1, column + k);
    }
    const RowTaps taps = row_taps[i];
    float sums[kColumns] = {};
#pragma unroll
    for (int k = 0; k < kTaps * kColumns; ++k)
      sums[k % kColumns] = fmaf(taps.weights[k / kColumns], pixels[k / kColumns][k % kColumns], sums[k % kColumns]);
    const __half2 halves[2] = {__floats2half2_rn(sums[0], sums[1]), __floats2half2_rn(sums[2], sums[3])};
    *out = *reinterpret_cast<const uint2*>(halves);
  }
}

}  // namespace

void store_sheared(const cuda::FilteredViews& views, const cuda::ViewMatrix* matrices, int count,
                   const Resampling& resampling, int columns, cudaSurfaceObject_t surface, cuda::Counters* counters,
                   cudaStream_t stream) {
  const dim3 grid(ceil_div(columns, kShearedColumns), ceil_div(views.rows, kShearedRows), count);
  shear_rows<<<grid, 32 * kShearedRows, 0, stream>>>(views, matrices, resampling, columns, surface, counters);
  cuda::check(cudaGetLastError(), "launching the copy to textures");
}

void resample(const cuda::TextureTask& task, const Resampling& resampling, const UprightViews& upright,
              cudaStream_t stream) {
  const auto rows = static_cast<int>(task.extent.y);
  if (resampling.level) {
    resample_level<<<dim3(1, upright.rows, task.view_count), kLevelThreads, 0, stream>>>(task.first_texture, task.views,
                                                                                         rows, resampling, upright);
  } else {
    const dim3 grid(ceil_div(Index{upright.chunks} * kChunk, kThreads * kColumns), ceil_div(upright.rows, kBand),
                    task.view_count);
    resample_band<<<grid, kThreads, 0, stream>>>(task.first_texture, task.views, rows, resampling, upright);
  }
  cuda::check(cudaGetLastError(), "launching the strips' first pass");
}

}  // namespace tomonest::strips
