#include <cuda_fp16.h>

#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/cuda/half_range.cuh"
#include "reconstruction/projectors/strips/resample.hpp"
#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/taps.hpp"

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

/// One view's window in the texture, seen along the texel columns.
template <bool kSheared>
struct Window {
  cudaTextureObject_t texture;
  const float4* taps;
  PixelsFromTexels pixels;
  float origin_row;
  int first_row, end_row;

  /// The detector's `row` under the texel columns from `column` on. Other slabs' rows may linger around the window.
  __device__ void read(int row, int column, float (&values)[kColumns]) const {
    const bool inside = row >= first_row && row < end_row;
    const float v = inside ? static_cast<float>(row) - origin_row + 0.5F : -1;
    const auto pixel = [&](int at) {
      return tex2DLayered<float>(texture, static_cast<float>(at) + 0.5F, v, blockIdx.z);
    };
    if constexpr (kSheared) {
      const auto first = static_cast<float>(pixels.first_column_at(row) * kPhases);
      const auto width = static_cast<float>(pixels.width_at(row) * kPhases);
      const int place = __float2int_rn(fmaf(static_cast<float>(column), width, first));
      if (pixels.taper == 0) return read_evenly(pixel, place, values);
#pragma unroll 1
      for (int k = 0; k < kColumns; ++k) {
        const int own = __float2int_rn(fmaf(static_cast<float>(column + k), width, first));
        const RowTaps weights = taps_at(taps, own);
        float sum = 0;
#pragma unroll
        for (int i = 0; i < kTaps; ++i) sum = fmaf(weights.weights[i], pixel(first_tap(own) + i), sum);
#pragma unroll
        for (int i = 0; i + 1 < kColumns; ++i) values[i] = values[i + 1];
        values[kColumns - 1] = sum;
      }
    } else {
#pragma unroll
      for (int k = 0; k < kColumns; ++k) values[k] = pixel(static_cast<int>(pixels.first_column) + column + k);
    }
  }

  /// With no tilt, neighbours share their phase and most of their pixels.
  template <class Pixel>
  __device__ void read_evenly(const Pixel& pixel, int place, float (&values)[kColumns]) const {
    const RowTaps weights = taps_at(taps, place);
    float near[kTaps + kColumns - 1];
#pragma unroll
    for (int i = 0; i < kTaps + kColumns - 1; ++i) near[i] = pixel(first_tap(place) + i);
#pragma unroll
    for (int k = 0; k < kColumns; ++k) {
      values[k] = 0;
#pragma unroll
      for (int i = 0; i < kTaps; ++i) values[k] = fmaf(weights.weights[i], near[k + i], values[k]);
    }
  }
};

/// Both views of a pair take the scale of the larger.
__device__ float pair_scale(const UprightViews& upright) {
  const unsigned other = min(blockIdx.z ^ 1, gridDim.z - 1);
  return ldexpf(1, -cuda::excess_of(max(upright.peaks[blockIdx.z], upright.peaks[other])));
}

template <bool kSheared>
__global__ void __launch_bounds__(kThreads)
    resample_band(cudaTextureObject_t texture, const cuda::ViewMatrix* matrices, int detector_rows,
                  Resampling resampling, UprightViews upright) {
  __shared__ RowTaps row_taps[kBand];
  __shared__ int first_rows[kBand];
  const ViewToResample view = resampling.views[blockIdx.z];
  const int top = blockIdx.y * kBand;
  const int rows = min(kBand, upright.rows - top);
  // The band is made in the order of the detector's rows.
  const int direction = view.pixels.rows_per_texel > 0 ? 1 : -1;
  const int start = direction > 0 ? top : top + rows - 1;
  for (int i = threadIdx.x; i < rows; i += kThreads) {
    const double row = fmin(fmax(view.pixels.row(view.first_texel_row + start + direction * i), -2.0 * kTaps),
                            detector_rows + 2.0 * kTaps);
    const auto width = static_cast<float>(resampling.distance_weighted ? view.pixels.width_at(row) : 1);
    const float gain = view.gain * width * width * pair_scale(upright);
    const int place = __double2int_rn(row * kPhases);
    RowTaps taps = taps_at(resampling.row_taps, place);
    for (float& weight : taps.weights) weight *= gain;
    row_taps[i] = taps;
    first_rows[i] = first_tap(place);
  }
  __syncthreads();

  const int column = (blockIdx.x * kThreads + threadIdx.x) * kColumns;
  if (column >= upright.chunks * kChunk) return;
  const cuda::ViewMatrix& matrix = matrices[blockIdx.z];
  const Window<kSheared> window{.texture = texture,
                                .taps = resampling.column_taps,
                                .pixels = view.pixels,
                                .origin_row = matrix.origin_row,
                                .first_row = matrix.window_row,
                                .end_row = min(matrix.window_row + resampling.window_rows, detector_rows)};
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
      window.read(first_row + kTaps + 1, column, pixels[kTaps]);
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

void resample(const cuda::TextureTask& task, const Resampling& resampling, const UprightViews& upright,
              cudaStream_t stream) {
  const dim3 grid(ceil_div(Index{upright.chunks} * kChunk, kThreads * kColumns), ceil_div(upright.rows, kBand),
                  task.view_count);
  const auto kernel = resampling.column_taps != nullptr ? resample_band<true> : resample_band<false>;
  kernel<<<grid, kThreads, 0, stream>>>(task.first_texture, task.views, static_cast<int>(task.extent.y), resampling,
                                        upright);
  cuda::check(cudaGetLastError(), "launching the strips' first pass");
}

}  // namespace tomonest::strips
