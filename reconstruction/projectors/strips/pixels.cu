#include <cuda_fp16.h>

#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/joseph/rays.cuh"
#include "reconstruction/projectors/strips/pixels.hpp"

namespace tomonest::strips {
namespace {

/// A thread block of the forward pass makes so many columns at a time of so many rows, so many times. A warp's loads
/// then run along the rows, as the sums do, and its stores fill whole sectors.
constexpr int kColumnsAtOnce = 8;
constexpr int kBlockRows = 32;
constexpr int kColumnSteps = 8;
/// A thread of the transposed pass makes this many rows of one column.
constexpr int kTexelRows = 8;
constexpr int kTexelThreads = 128;

/// One view's window of sums.
struct UprightWindow {
  const int2* sums;
  int rows;
  float sharpening;

  __device__ float at(int column, int row) const {
    const int2 pair = __ldg(sums + (column / 2 * Index{rows} + row));
    return static_cast<float>(column % 2 == 0 ? pair.x : pair.y + (pair.x < 0));
  }
};

__device__ float sharpen(float share, float below, float here, float above) {
  return fmaf(share, (here - below) + (here - above), here);
}

/// Catmull and Rom's cubic, `share` of the way from the second value to the third.
__device__ float cubic(const float (&values)[4], float share) {
  const auto [before, from, to, after] = values;
  const float bend = 2 * before - 5 * from + 4 * to - after + share * (3 * (from - to) + after - before);
  return from + 0.5F * share * (to - before + share * bend);
}

/// The weight that `cubic` gives a value so far away.
__device__ float cubic_weight(float distance) {
  const float d = fminf(fabsf(distance), 2);
  return d < 1 ? fmaf(d * d, fmaf(1.5F, d, -2.5F), 1) : 0.5F * (1 - d) * (2 - d) * (2 - d);
}

__device__ float interpolate(const UprightWindow& window, double column, double row) {
  const auto left = static_cast<int>(column);
  const auto lower = static_cast<int>(floor(row));
  float along[6];
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    const int at = lower - 2 + i;
    along[i] = cubic({window.at(left - 1, at), window.at(left, at), window.at(left + 1, at), window.at(left + 2, at)},
                     static_cast<float>(column - left));
  }
  const auto sharp = [&](int i) { return sharpen(window.sharpening, along[i - 1], along[i], along[i + 1]); };
  return cubic({sharp(1), sharp(2), sharp(3), sharp(4)}, static_cast<float>(row - lower));
}

template <bool kResampled>
__global__ void __launch_bounds__(kColumnsAtOnce* kBlockRows)
    finish(ProjectionTask task, Texels texels, joseph::Rays rays, Band band) {
  const int row = static_cast<int>(band.rows.begin) + blockIdx.y * kBlockRows + threadIdx.y;
  if (row >= band.rows.end) return;
  const Index view = band.views.begin + blockIdx.z;
  const auto [pixels, sharpening, first_row] = texels.views[blockIdx.z];
  const UprightWindow window{.sums = task.sums + Index{blockIdx.z} * task.rows * (task.columns / 2) - first_row,
                             .rows = task.rows,
                             .sharpening = sharpening};
  const double first_column = pixels.first_column_at(row);
  const double per_pixel = kResampled ? 1 / (pixels.width_at(row) * texels.column_pitch) : 1;
  const double texel_row =
      kResampled ? pixels.texel_row(row) : pixels.middle_texel_row + (row - pixels.middle_row) * pixels.rows_per_texel;
  const RayBundle& bundle = rays.bundles[view];
  float values[kColumnSteps];
  const auto column_of = [&](int i) -> int { return (blockIdx.x * kColumnSteps + i) * kColumnsAtOnce + threadIdx.x; };
#pragma unroll
  for (int i = 0; i < kColumnSteps; ++i) {
    const int column = min(column_of(i), rays.columns - 1);
    if constexpr (kResampled) {
      values[i] = interpolate(window, (column - first_column) * per_pixel, texel_row);
    } else {
      const auto texel = [&](int by) {
        return window.at(column - static_cast<int>(first_column), static_cast<int>(texel_row) + by);
      };
      values[i] = sharpen(sharpening, texel(-1), texel(0), texel(1));
    }
    values[i] = values[i] * (joseph::Ray::of_pixel(bundle, column, row).step_mm(rays) / task.gain) * (1 / task.scale);
  }
#pragma unroll
  for (int i = 0; i < kColumnSteps; ++i) {
    if (column_of(i) < rays.columns) band.row(view, row, rays.columns)[column_of(i)] = values[i];
  }
}

/// One view of a band. Each pixel comes times its ray's step and the task's scale.
struct SteppedPixels {
  const joseph::Rays& rays;
  const Band& band;
  Index view;
  float scale;

  __device__ float at(int column, int row) const {
    if (column < 0 || column >= rays.columns || row < band.rows.begin || row >= band.rows.end) return 0;
    return __ldg(band.row(view, row, rays.columns) + column) * scale *
           joseph::Ray::of_pixel(rays.bundles[view], column, row).step_mm(rays);
  }
};

/// The transpose of `interpolate`, for the rows from `top` of each lane's `column`. The lanes share the work in double.
__device__ void spread(const SteppedPixels& from, const ViewToResample& view, double column_pitch, int column, int top,
                       float (&values)[kTexelRows]) {
  const PixelsFromTexels& pixels = view.pixels;
  const int lane = threadIdx.x % 32;
  const double ends[2] = {pixels.row(top - 3), pixels.row(top + kTexelRows + 2)};
  const auto begin = static_cast<int>(fmax(ceil(fmin(ends[0], ends[1])), static_cast<double>(from.band.rows.begin)));
  const auto end = static_cast<int>(fmin(ceil(fmax(ends[0], ends[1])), static_cast<double>(from.band.rows.end)));
  for (int first = begin; first < end; first += 32) {
    const double own_width = pixels.width_at(first + lane) * column_pitch;
    const double own_start = pixels.first_column_at(first + lane) + (column - lane) * own_width;
    const auto own_height = static_cast<float>(pixels.texel_row(first + lane) - top);
    const auto own_whole = static_cast<int>(floor(own_start));
    const auto own_rest = static_cast<float>(own_start - own_whole);
    for (int i = 0; i < min(end - first, 32); ++i) {
      const float width = __shfl_sync(cuda::kWholeWarp, static_cast<float>(own_width), i);
      const int whole = __shfl_sync(cuda::kWholeWarp, own_whole, i);
      const float place = fmaf(static_cast<float>(lane), width, __shfl_sync(cuda::kWholeWarp, own_rest, i));
      const float height = __shfl_sync(cuda::kWholeWarp, own_height, i);
      const float per_pixel = 1 / width;
      float sum = 0;
      for (int pixel = __float2int_ru(place - 2 * width); static_cast<float>(pixel) < place + 2 * width; ++pixel)
        sum =
            fmaf(cubic_weight((static_cast<float>(pixel) - place) * per_pixel), from.at(whole + pixel, first + i), sum);
      float weights[kTexelRows + 2];
#pragma unroll
      for (int k = 0; k < kTexelRows + 2; ++k) weights[k] = cubic_weight(height - static_cast<float>(k - 1));
#pragma unroll
      for (int k = 0; k < kTexelRows; ++k)
        values[k] = fmaf(sharpen(view.gain, weights[k], weights[k + 1], weights[k + 2]), sum, values[k]);
    }
  }
}

/// A thread's rows start at a multiple of their count in the whole upright view, so no window changes a bit.
template <bool kResampled>
__global__ void __launch_bounds__(kTexelThreads)
    begin(TransposeTask task, Texels texels, joseph::Rays rays, Band band) {
  const int column = blockIdx.x * kTexelThreads + threadIdx.x;
  if (column >= task.columns) return;
  const ViewToResample view = texels.views[blockIdx.z];
  const SteppedPixels pixels{.rays = rays, .band = band, .view = band.views.begin + blockIdx.z, .scale = task.scale};
  const int top = (view.first_texel_row & -kTexelRows) + blockIdx.y * kTexelRows;
  float values[kTexelRows] = {};
  if constexpr (kResampled) {
    spread(pixels, view, texels.column_pitch, column, top, values);
  } else {
    const int direction = view.pixels.rows_per_texel > 0 ? 1 : -1;
    const auto row = static_cast<int>(view.pixels.middle_row + (top - view.pixels.middle_texel_row) * direction);
    const int own = column + static_cast<int>(view.pixels.first_column);
    float near[kTexelRows + 2];
#pragma unroll
    for (int k = 0; k < kTexelRows + 2; ++k) near[k] = pixels.at(own, row + (k - 1) * direction);
#pragma unroll
    for (int k = 0; k < kTexelRows; ++k) values[k] = sharpen(view.gain, near[k], near[k + 1], near[k + 2]);
  }
  uint4* chunks = task.texels + (Index{blockIdx.z} * (task.columns / kChunk) + column / kChunk) * task.rows;
#pragma unroll
  for (int k = 0; k < kTexelRows; ++k) {
    const int row = top + k - view.first_texel_row;
    if (row >= 0 && row < task.rows) reinterpret_cast<__half*>(chunks + row)[column % kChunk] = __float2half(values[k]);
  }
}

}  // namespace

void make_pixels(const ProjectionTask& task, const Texels& texels, const joseph::Rays& rays, const Band& band,
                 cudaStream_t stream) {
  const dim3 blocks(ceil_div(rays.columns, kColumnsAtOnce * kColumnSteps), ceil_div(band.rows.size(), kBlockRows),
                    band.views.size());
  const auto kernel = texels.resampled ? finish<true> : finish<false>;
  kernel<<<blocks, dim3(kColumnsAtOnce, kBlockRows), 0, stream>>>(task, texels, rays, band);
  cuda::check(cudaGetLastError(), "launching the strips' last pass");
}

void make_texels(const TransposeTask& task, const Texels& texels, const joseph::Rays& rays, const Band& band,
                 cudaStream_t stream) {
  const dim3 blocks(ceil_div(task.columns, kTexelThreads), ceil_div(task.rows, kTexelRows) + 1, band.views.size());
  const auto kernel = texels.resampled ? begin<true> : begin<false>;
  kernel<<<blocks, kTexelThreads, 0, stream>>>(task, texels, rays, band);
  cuda::check(cudaGetLastError(), "launching the adjoint");
}

}  // namespace tomonest::strips
