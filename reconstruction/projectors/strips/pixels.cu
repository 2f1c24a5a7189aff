#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/joseph/rays.cuh"
#include "reconstruction/projectors/strips/pixels.hpp"

namespace tomonest::strips {
namespace {

using joseph::kPixelThreads;

/// A thread makes this many rows of one column.
constexpr int kRows = 8;

/// One view's window of sums.
struct UprightWindow {
  const int2* sums;
  int columns;
  float sharpening;

  __device__ float at(int column, int row) const {
    const int2 pair = __ldg(sums + (row * Index{columns} + column) / 2);
    return static_cast<float>(column % 2 == 0 ? pair.x : pair.y + (pair.x < 0));
  }
  __device__ float sharpen(float below, float here, float above) const {
    return fmaf(sharpening, (here - below) + (here - above), here);
  }
};

/// Catmull and Rom's cubic, `share` of the way from the second value to the third.
__device__ float cubic(const float (&values)[4], float share) {
  const auto [before, from, to, after] = values;
  const float bend = 2 * before - 5 * from + 4 * to - after + share * (3 * (from - to) + after - before);
  return from + 0.5F * share * (to - before + share * bend);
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
  const auto sharp = [&](int i) { return window.sharpen(along[i - 1], along[i], along[i + 1]); };
  return cubic({sharp(1), sharp(2), sharp(3), sharp(4)}, static_cast<float>(row - lower));
}

template <bool kResampled>
__global__ void __launch_bounds__(kPixelThreads)
    finish(ProjectionTask task, Texels texels, joseph::Rays rays, Band band) {
  const int column = blockIdx.x * kPixelThreads + threadIdx.x;
  if (column >= rays.columns) return;
  const Index view = band.views.begin + blockIdx.z;
  const auto [pixels, sharpening, first_row] = texels.views[blockIdx.z];
  const Index rows_before = Index{blockIdx.z} * task.rows - first_row;
  const UprightWindow window{
      .sums = task.sums + rows_before * (task.columns / 2), .columns = task.columns, .sharpening = sharpening};
  const auto first_column = static_cast<int>(pixels.first_column);
  const auto texel_of_row_0 = static_cast<int>(kResampled ? 0 : pixels.texel_row(0));
  const int direction = pixels.rows_per_texel > 0 ? 1 : -1;
  const int top = static_cast<int>(band.rows.begin) + blockIdx.y * kRows;
#pragma unroll
  for (int row = top; row < top + kRows; ++row) {
    if (row >= band.rows.end) break;
    float sum = 0;
    if constexpr (kResampled) {
      sum = interpolate(window, (column - pixels.first_column_at(row)) / (pixels.width_at(row) * texels.column_pitch),
                        pixels.texel_row(row));
    } else {
      const auto texel = [&](int by) {
        return window.at(column - first_column, texel_of_row_0 + direction * row + by);
      };
      sum = window.sharpen(texel(-1), texel(0), texel(1));
    }
    const float step = joseph::Ray::of_pixel(rays.bundles[view], column, row).step_mm(rays);
    band.row(view, row, rays.columns)[column] = sum * (step / task.gain) * (1 / task.scale);
  }
}

__global__ void __launch_bounds__(kPixelThreads) weigh(joseph::Rays rays, Band band, Layers out) {
  const int column = blockIdx.x * kPixelThreads + threadIdx.x;
  if (column >= rays.columns) return;
  const Index view = band.views.begin + blockIdx.z;
  const Band copy{.views = band.views, .rows = band.rows, .pixels = out};
  const Index top = band.rows.begin + blockIdx.y * kRows;
  float values[kRows];
#pragma unroll
  for (int i = 0; i < kRows; ++i)
    values[i] = top + i < band.rows.end ? band.row(view, top + i, rays.columns)[column] : 0;
  const RayBundle& bundle = rays.bundles[view];
#pragma unroll
  for (int i = 0; i < kRows; ++i) values[i] *= joseph::Ray::of_pixel(bundle, column, top + i).length_mm(rays);
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    if (top + i < band.rows.end) copy.row(view, top + i, rays.columns)[column] = values[i];
  }
}

dim3 blocks_of(const joseph::Rays& rays, const Band& band) {
  return joseph::pixel_blocks(rays.columns, ceil_div(band.rows.size(), kRows), band.views.size());
}

}  // namespace

void make_pixels(const ProjectionTask& task, const Texels& texels, const joseph::Rays& rays, const Band& band,
                 cudaStream_t stream) {
  const auto kernel = texels.resampled ? finish<true> : finish<false>;
  kernel<<<blocks_of(rays, band), kPixelThreads, 0, stream>>>(task, texels, rays, band);
  cuda::check(cudaGetLastError(), "launching the strips' last pass");
}

void weigh_pixels(const joseph::Rays& rays, const Band& band, Layers out, cudaStream_t stream) {
  weigh<<<blocks_of(rays, band), kPixelThreads, 0, stream>>>(rays, band, out);
  cuda::check(cudaGetLastError(), "launching the adjoint");
}

}  // namespace tomonest::strips
