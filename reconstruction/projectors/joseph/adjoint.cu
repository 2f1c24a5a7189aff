#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/joseph/fans.cuh"

// The transpose as a gather: each voxel finds the few rays that sample it, so that no two threads write to one place.
namespace tomonest::joseph {
namespace {

/// A thread block owns this many voxel columns, and a warp 8 x 4 of them.
constexpr int kSide = 16;

__global__ void __launch_bounds__(kPixelThreads) copy_band(Rays rays, Band band, BlockedBand blocked) {
  const int column = blockIdx.x * kPixelThreads + threadIdx.x;
  const int row = blocked.first_row + blockIdx.y;
  const int view = blocked.first_view + blockIdx.z;
  if (column >= rays.columns) return;
  blocked.column(view, column)[row * kBlockColumns] =
      band.row(view, row, rays.columns)[column] * Ray::of_pixel(rays.bundles[view], column, row).step_mm(rays);
}

/// Adds those rays of any view that step along `kAxis` to one voxel.
template <int kAxis>
__device__ float add_rays(const Rays& rays, const BlockedBand& band, int view, float3 voxel, float sum) {
  constexpr int kNear = axis_across(kAxis, 0);
  constexpr int kFar = axis_across(kAxis, 1);
  const RayBundle& bundle = rays.bundles[view];
  if (!bundle.uses(kAxis)) return sum;
  const std::array place{voxel.x, voxel.y, voxel.z};
  const float depth = at(bundle.depth, voxel);
  const float per_nearest = reciprocal(fmaxf(depth - fabsf(bundle.depth[kNear]) - fabsf(bundle.depth[kFar]), 1e-9F));
  const auto span_of = [&](const std::array<float, 4>& plane, int begin, int end) {
    const float centre = at(plane, voxel) * reciprocal(depth);
    const auto spread = [&](int axis) { return fabsf(fmaf(-centre, bundle.depth[axis], plane[axis])); };
    return pixels_near(centre, (spread(kNear) + spread(kFar)) * per_nearest, begin, end);
  };
  const Span columns = span_of(bundle.column, -bundle.origin_column, rays.columns - bundle.origin_column);
  const Span rows = span_of(bundle.row, band.first_row - bundle.origin_row, band.end_row - bundle.origin_row);
  for (float column = columns.first; column <= columns.last; ++column) {
    const ColumnCrossing near(bundle.crossings[kAxis][0], column);
    const ColumnCrossing far(bundle.crossings[kAxis][1], column);
    const float* pixels = band.column(view, static_cast<int>(column) + bundle.origin_column);
#pragma unroll 1
    for (float row = rows.first; row <= rows.last; ++row) {
      const Ray ray(bundle, column, row);
      const float inverse = reciprocal(ray.along(kAxis));
      const float weight = tent(distance(near.at(place[kAxis], row), inverse, place[kNear])) *
                           tent(distance(far.at(place[kAxis], row), inverse, place[kFar]));
      const float value = __ldg(pixels + (static_cast<int>(row) + bundle.origin_row) * kBlockColumns);
      if (ray.axis() == kAxis) sum = fmaf(weight, value, sum);
    }
  }
  return sum;
}

/// A thread's voxel column, and the lowest of its `depth` slices.
struct Place {
  int x, y;
  Index z;
  bool kept;
  float3 from_middle;

  __device__ Place(const Rays& rays, Range slices, int depth)
      : x(blockIdx.x * kSide + threadIdx.x % 8 + threadIdx.x / 32 % 2 * 8),
        y(blockIdx.y * kSide + threadIdx.x / 8 % 4 + threadIdx.x / 64 * 4),
        z(slices.begin + blockIdx.z * depth),
        kept(x < rays.size[0] && y < rays.size[1] && rays.mask.contains(x, y)),
        from_middle{static_cast<float>(x - rays.size[0] / 2), static_cast<float>(y - rays.size[1] / 2),
                    static_cast<float>(z - rays.size[2] / 2)} {}

  __device__ Index offset(const Rays& rays, Range slices, int k) const {
    return ((z + k - slices.begin) * rays.size[1] + y) * rays.size[0] + x;
  }
};

template <Stance kStance>
__global__ void __launch_bounds__(kSide* kSide, 2)
    gather_runs(Rays rays, BlockedBand band, Range slices, float* voxels) {
  const Place place(rays, slices, kRun);
  if (!place.kept) return;
  float sums[kRun];
#pragma unroll
  for (int k = 0; k < kRun; ++k) sums[k] = place.z + k < slices.end ? voxels[place.offset(rays, slices, k)] : 0;
  for (int view = band.first_view; view < band.end_view; ++view) {
    if constexpr (kStance == Stance::upright) {
      add_upright(rays, band, view, place.from_middle, sums);
    } else {
      add_leaning(rays, band, view, place.from_middle, sums);
    }
  }
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    if (place.z + k < slices.end) voxels[place.offset(rays, slices, k)] = sums[k];
  }
}

__global__ void __launch_bounds__(kSide* kSide) gather(Rays rays, BlockedBand band, Range slices, float* voxels) {
  const Place place(rays, slices, 1);
  if (!place.kept) return;
  float sum = voxels[place.offset(rays, slices, 0)];
  for (int view = band.first_view; view < band.end_view; ++view) {
    sum = add_rays<0>(rays, band, view, place.from_middle, sum);
    sum = add_rays<1>(rays, band, view, place.from_middle, sum);
    sum = add_rays<2>(rays, band, view, place.from_middle, sum);
  }
  voxels[place.offset(rays, slices, 0)] = sum;
}

}  // namespace

void add_adjoint(const Rays& rays, const Band& band, Stance stance, Range slices, float* voxels, float* scratch,
                 cudaStream_t stream) {
  const BlockedBand blocked{.floats = scratch,
                            .first_view = static_cast<int>(band.views.begin),
                            .end_view = static_cast<int>(band.views.end),
                            .first_row = static_cast<int>(band.rows.begin),
                            .end_row = static_cast<int>(band.rows.end),
                            .blocks = static_cast<int>(ceil_div(rays.columns, kBlockColumns))};
  const dim3 pixels = pixel_blocks(rays.columns, band.rows.size(), band.views.size());
  copy_band<<<pixels, kPixelThreads, 0, stream>>>(rays, band, blocked);
  const dim3 blocks(ceil_div(rays.size[0], kSide), ceil_div(rays.size[1], kSide),
                    ceil_div(slices.size(), stance == Stance::any ? 1 : kRun));
  const std::array kernels{gather_runs<Stance::upright>, gather_runs<Stance::leaning>, gather};
  kernels.at(static_cast<std::size_t>(stance))<<<blocks, kSide * kSide, 0, stream>>>(rays, blocked, slices, voxels);
  cuda::check(cudaGetLastError(), "launching the adjoint");
}

}  // namespace tomonest::joseph
