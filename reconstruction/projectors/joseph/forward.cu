#include <climits>

#include "reconstruction/device/cuda/constants.cuh"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/joseph/rays.cuh"

namespace tomonest::joseph {
namespace {

/// A thread block follows 32 columns of so many rows and views, which meet many of the same voxels.
constexpr int kRows = 8;
constexpr int kViews = 2;

/// The two padded copies of a slab.
struct PaddedSlab {
  float* x_fastest;
  float* y_fastest;
  /// Its own, less the border.
  int first_slice, end_slice;
};

/// A thread block copies a square of one slice.
__global__ void __launch_bounds__(32 * kRows) pad(Rays rays, const float* voxels, PaddedSlab slab) {
  __shared__ float square[32][33];
  const int width = rays.size[0] + 2 * kBorder;
  const int height = rays.size[1] + 2 * kBorder;
  const int z = slab.first_slice + static_cast<int>(blockIdx.z) - kBorder;
  const bool given = z >= max(slab.first_slice - 1, 0) && z < min(slab.end_slice + 1, rays.size[2]);
  const Index layer = Index{blockIdx.z} * width * height;
  const float* slice = voxels + Index{z - slab.first_slice} * rays.size[0] * rays.size[1];
  for (int i = threadIdx.y; i < 32; i += kRows) {
    const int x = blockIdx.x * 32 + threadIdx.x - kBorder;
    const int y = blockIdx.y * 32 + i - kBorder;
    const bool inside = given && x >= 0 && x < rays.size[0] && y >= 0 && y < rays.size[1] && rays.mask.contains(x, y);
    const float value = inside ? slice[y * rays.size[0] + x] : 0;
    square[i][threadIdx.x] = value;
    if (x + kBorder < width && y + kBorder < height)
      slab.x_fastest[layer + (y + kBorder) * width + x + kBorder] = value;
  }
  __syncthreads();
  for (int i = threadIdx.y; i < 32; i += kRows) {
    const int x = blockIdx.x * 32 + i;
    const int y = blockIdx.y * 32 + threadIdx.x;
    if (x < width && y < height) slab.y_fastest[layer + x * height + y] = square[threadIdx.x][i];
  }
}

/// The planes from `first` up to `end`.
struct Planes {
  float first, end;

  /// Keeps those at which start + plane * slope lies in [low, high). Spans that touch get planes that touch.
  __device__ void keep(float start, float slope, float low, float high) {
    const float per_voxel = reciprocal(copysignf(fmaxf(fabsf(slope), 1e-20F), slope));
    const float at_low = ceilf((low - start) * per_voxel);
    const float at_high = ceilf((high - start) * per_voxel);
    first = fmaxf(first, fminf(at_low, at_high));
    end = fminf(end, fmaxf(at_low, at_high));
  }
};

/// Adds the slab's samples to `sum` in the lanes that are `active`, whose rays step along `axis`. The warp goes from
/// plane to plane together, so that its loads lie side by side. Each ray is summed toward rising z, which is the
/// order of the slabs.
template <int kAxis>
__device__ float follow(const Rays& rays, const PaddedSlab& slab, const RayBundle& bundle, const Ray& ray, bool active,
                        float sum) {
  constexpr int kNear = axis_across(kAxis, 0);
  constexpr int kFar = axis_across(kAxis, 1);
  const ColumnCrossing near(bundle.crossings[kAxis][0], ray.column);
  const ColumnCrossing far(bundle.crossings[kAxis][1], ray.column);
  const float inverse = reciprocal(ray.along(kAxis));
  const auto from_middle = [&](int axis, int voxel) { return static_cast<float>(voxel - rays.size[axis] / 2); };
  // A ray a quarter of a voxel farther out has no weight, and is still within the border.
  const auto before = [&](int axis) { return from_middle(axis, 0) - 1.25F; };
  const auto after = [&](int axis) { return from_middle(axis, rays.size[axis]) + 0.25F; };
  const auto slope_of = [&](const ColumnCrossing& path) {
    return fmaf(ray.row, path.slope_per_row, path.slope) * inverse;
  };

  Planes planes{from_middle(kAxis, kAxis == 2 ? slab.first_slice : 0),
                from_middle(kAxis, kAxis == 2 ? slab.end_slice : rays.size[kAxis])};
  planes.keep(near.at(0, ray.row) * inverse, slope_of(near), before(kNear), after(kNear));
  planes.keep(far.at(0, ray.row) * inverse, slope_of(far),
              kAxis != 2 && slab.first_slice > 0 ? from_middle(2, slab.first_slice) - 0.5F : before(kFar),
              kAxis != 2 && slab.end_slice < rays.size[2] ? from_middle(2, slab.end_slice) - 0.5F : after(kFar));
  const bool falls = kAxis != 2 && signbit(slope_of(far));

  const int width = rays.size[kNear] + 2 * kBorder;
  const int layer = (rays.size[0] + 2 * kBorder) * (rays.size[1] + 2 * kBorder);
  const int plane_step = kAxis == 2 ? layer : width;
  const int far_step = kAxis == 2 ? width : layer;
  const auto middle = [&](int axis) { return rays.size[axis] / 2 + kBorder - (axis == 2 ? slab.first_slice : 0); };
  const float* voxels = (kAxis == 0 ? slab.y_fastest : slab.x_fastest) + Index{middle(kAxis)} * plane_step;
  // It may wrap around, but not once a crossing's whole numbers are added.
  const unsigned origin = middle(kNear) - kWholeBits + static_cast<unsigned>(middle(kFar) - kWholeBits) * far_step;

  for (const int direction : {1, -1}) {
    const bool taken = active && falls == (direction < 0) && planes.first < planes.end;
    if (!__any_sync(cuda::kWholeWarp, taken)) continue;
    const float own_first = taken ? planes.first : INFINITY;
    int first = taken ? static_cast<int>(planes.first) : INT_MAX;
    int end = taken ? static_cast<int>(planes.end) : INT_MIN;
    for (int apart = 16; apart > 0; apart /= 2) {
      first = min(first, __shfl_xor_sync(cuda::kWholeWarp, first, apart));
      end = max(end, __shfl_xor_sync(cuda::kWholeWarp, end, apart));
    }
    const int start = direction > 0 ? first : end - 1;
    const float* in_plane = voxels + Index{start} * plane_step;
    auto plane = static_cast<float>(start);
#pragma unroll 4
    for (int left = end - first; left > 0; --left, plane += direction, in_plane += direction * plane_step) {
      const bool inside = plane >= own_first && plane < planes.end;
      const float near_place = near.at(plane, ray.row);
      const float far_place = far.at(plane, ray.row);
      const float near_voxel = __fmaf_rd(near_place, inverse, kWhole);
      const float far_voxel = __fmaf_rd(far_place, inverse, kWhole);
      const float near_share = distance(near_place, inverse, near_voxel - kWhole);
      const float far_share = distance(far_place, inverse, far_voxel - kWhole);
      const unsigned offset = origin + __float_as_uint(near_voxel) + __float_as_uint(far_voxel) * far_step;
      // A ray that is outside reads the border's corner, so that the loop has no branch.
      const float* lower = in_plane + (inside ? offset : 0);
      const float* upper = lower + far_step;
      const float low = fmaf(near_share, __ldg(lower + 1) - __ldg(lower), __ldg(lower));
      const float high = fmaf(near_share, __ldg(upper + 1) - __ldg(upper), __ldg(upper));
      const float sample = fmaf(far_share, high - low, low);
      if (inside) sum += sample;
    }
  }
  return sum;
}

__global__ void __launch_bounds__(32 * kRows * kViews, cuda::kResidentThreads / (32 * kRows * kViews))
    sum_rays(Rays rays, PaddedSlab slab, Band band, Range rows) {
  const Index column = blockIdx.x * 32 + threadIdx.x;
  const Index view = band.views.begin + blockIdx.y * kViews + threadIdx.z;
  const Index row = rows.begin + blockIdx.z * kRows + threadIdx.y;
  if (view >= band.views.end || row >= rows.end) return;
  const RayBundle& bundle = rays.bundles[view];
  const Ray ray = Ray::of_pixel(bundle, column, row);
  const int axis = column < rays.columns ? ray.axis() : -1;
  float* pixel = band.row(view, row, rays.columns) + column;
  float sum = axis >= 0 ? *pixel : 0;
  if (__any_sync(cuda::kWholeWarp, axis == 0)) sum = follow<0>(rays, slab, bundle, ray, axis == 0, sum);
  if (__any_sync(cuda::kWholeWarp, axis == 1)) sum = follow<1>(rays, slab, bundle, ray, axis == 1, sum);
  if (__any_sync(cuda::kWholeWarp, axis == 2)) sum = follow<2>(rays, slab, bundle, ray, axis == 2, sum);
  if (axis >= 0) *pixel = sum;
}

__global__ void __launch_bounds__(kPixelThreads) scale(Rays rays, Band band) {
  const Index column = blockIdx.x * kPixelThreads + threadIdx.x;
  const Index row = band.rows.begin + blockIdx.y;
  const Index view = band.views.begin + blockIdx.z;
  if (column < rays.columns)
    band.row(view, row, rays.columns)[column] *= Ray::of_pixel(rays.bundles[view], column, row).step_mm(rays);
}

}  // namespace

void add_samples(const Rays& rays, const Band& band, Range rows, Range slices, const float* voxels, float* scratch,
                 cudaStream_t stream) {
  const PaddedSlab slab{.x_fastest = scratch,
                        .y_fastest = scratch + padded_floats(rays, slices.size()),
                        .first_slice = static_cast<int>(slices.begin),
                        .end_slice = static_cast<int>(slices.end)};
  const dim3 squares(ceil_div(rays.size[0] + 2 * kBorder, 32), ceil_div(rays.size[1] + 2 * kBorder, 32),
                     slices.size() + 2 * kBorder);
  pad<<<squares, dim3(32, kRows), 0, stream>>>(rays, voxels, slab);
  // Rows change last, so that the blocks at work share a few slices in the L2 cache.
  const dim3 blocks(ceil_div(rays.columns, 32), ceil_div(band.views.size(), kViews), ceil_div(rows.size(), kRows));
  sum_rays<<<blocks, dim3(32, kRows, kViews), 0, stream>>>(rays, slab, band, rows);
  cuda::check(cudaGetLastError(), "launching the forward projection");
}

void scale_by_steps(const Rays& rays, const Band& band, cudaStream_t stream) {
  scale<<<pixel_blocks(rays.columns, band.rows.size(), band.views.size()), kPixelThreads, 0, stream>>>(rays, band);
  cuda::check(cudaGetLastError(), "launching the forward projection");
}

}  // namespace tomonest::joseph
