#include "reconstruction/cuda/handles.hpp"
#include "reconstruction/cuda/joseph/rays.cuh"
#include "reconstruction/data/tiling.hpp"

// The transpose as a gather: each voxel finds the few rays that sample it, so that no two threads write to one place.
namespace tomonest::joseph {
namespace {

/// A thread block owns this many voxel columns, and a warp 8 x 4 of them.
constexpr int kSide = 16;
/// In pixels: more than float32's error in a voxel's image.
constexpr float kSlack = 0.02F;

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

__global__ void __launch_bounds__(kPixelThreads) copy_band(Rays rays, Band band, BlockedBand blocked) {
  const int column = blockIdx.x * kPixelThreads + threadIdx.x;
  const int row = blocked.first_row + blockIdx.y;
  const int view = blocked.first_view + blockIdx.z;
  if (column >= rays.columns) return;
  blocked.column(view, column)[row * kBlockColumns] =
      band.row(view, row, rays.columns)[column] * Ray::of_pixel(rays.bundles[view], column, row).step_mm(rays);
}

__device__ float at(const std::array<float, 4>& plane, float3 voxel) {
  return fmaf(plane[0], voxel.x, fmaf(plane[1], voxel.y, fmaf(plane[2], voxel.z, plane[3])));
}

/// Pixels from `first` to `last`, counted from the bundle's origin.
struct Span {
  float first, last;
};

/// The pixels within `reach` of `centre`, of those from `begin` up to `end`.
__device__ Span pixels_near(float centre, float reach, int begin, int end) {
  return {fmaxf(ceilf(centre - reach - kSlack), static_cast<float>(begin)),
          fminf(floorf(centre + reach + kSlack), static_cast<float>(end - 1))};
}

/// One detector column's rays where they cross a column of voxels.
struct Fan {
  /// The pixel in the origin's row.
  const float* pixels;
  float weight;
  /// A ray's height is (row * per_row + in_origin_row) * inverse.
  float per_row, in_origin_row, inverse;

  __device__ float share(float row, float z) const {
    return tent(distance(fmaf(row, per_row, in_origin_row), inverse, z));
  }
};

/// In one instruction. The compiler would take the pointer apart, and add its pieces for each voxel.
__device__ const float* rows_on(const float* pixel, unsigned rows) {
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(pixel) : "r"(rows), "n"(kBlockColumns * sizeof(float)));
  return pixel;
}

/// Adds a fan to a run of voxels from `first_z` up. The band has `rows`. Rows that are too far from a voxel add zeros,
/// so all three ways give the same bits.
__device__ void add_fan(const Fan& fan, Span rows, float first_z, float (&sums)[kRun]) {
  const float rows_per_slice = cuda::reciprocal(fan.per_row * fan.inverse);
  // A voxel's rows start at the whole part of its `lowest`, and there are at most `taps` of them.
  const float taps = 2 * (fabsf(rows_per_slice) + kSlack);
  const float first_lowest =
      fmaf(first_z, rows_per_slice, 1 - taps / 2 - fan.in_origin_row * cuda::reciprocal(fan.per_row));
  const auto lowest = [&](int k) { return fmaf(static_cast<float>(k), rows_per_slice, first_lowest); };
  const Span reached{fminf(lowest(0), lowest(kRun - 1)), fmaxf(lowest(0), lowest(kRun - 1)) + taps};
  if (reached.last < rows.first || reached.first > rows.last + 1) return;

  const auto add_unchecked = [&]<int kTaps>() {
    const float* before_whole = fan.pixels - Index{kWholeBits} * kBlockColumns;
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const float whole = __fadd_rd(lowest(k), kWhole);
      const float* pixels = rows_on(before_whole, __float_as_uint(whole));
      float sum = 0;
#pragma unroll
      for (int i = 0; i < kTaps; ++i)
        sum = fmaf(fan.share(whole - (kWhole - i), first_z + k), __ldg(pixels + i * kBlockColumns), sum);
      sums[k] = fmaf(fan.weight, sum, sums[k]);
    }
  };
  const bool inside = reached.first >= rows.first && reached.last + 2 <= rows.last;
  if (inside && taps <= 2) return add_unchecked.operator()<2>();
  if (inside && taps <= 3) return add_unchecked.operator()<3>();
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    const float last = fminf(lowest(k) + taps - 1, rows.last);
    float sum = 0;
#pragma unroll 1
    for (float row = fmaxf(floorf(lowest(k)), rows.first); row <= last; ++row)
      sum = fmaf(fan.share(row, first_z + k), __ldg(fan.pixels + static_cast<int>(row) * kBlockColumns), sum);
    sums[k] = fmaf(fan.weight, sum, sums[k]);
  }
}

/// Adds an upright view to a run of voxels from `voxel` up. They all meet the same detector columns.
__device__ void add_upright(const Rays& rays, const BlockedBand& band, int view, float3 voxel, float (&sums)[kRun]) {
  const RayBundle& bundle = rays.bundles[view];
  const float depth = at(bundle.depth, voxel);
  const float centre = at(bundle.column, voxel) * cuda::reciprocal(depth);
  const float spread = fmaxf(fabsf(fmaf(-centre, bundle.depth[0], bundle.column[0])),
                             fabsf(fmaf(-centre, bundle.depth[1], bundle.column[1])));
  const float nearest = fmaxf(depth - fmaxf(fabsf(bundle.depth[0]), fabsf(bundle.depth[1])), 1e-9F);
  const Span columns = pixels_near(centre, spread * cuda::reciprocal(nearest), -bundle.origin_column,
                                   rays.columns - bundle.origin_column);
  const Span rows{static_cast<float>(band.first_row - bundle.origin_row),
                  static_cast<float>(band.end_row - 1 - bundle.origin_row)};
#pragma unroll 1
  for (float column = columns.first; column <= columns.last; ++column) {
    const float along_x = bundle.direction[0].in_origin_row(column);
    const float along_y = bundle.direction[1].in_origin_row(column);
    const bool steps_along_x = fabsf(along_x) >= fabsf(along_y);
    const float inverse = cuda::reciprocal(steps_along_x ? along_x : along_y);
    const float plane = steps_along_x ? voxel.x : voxel.y;
    const auto& crossings = bundle.crossings[steps_along_x ? 0 : 1];
    const float across = ColumnCrossing(crossings[0], column).in_origin_row(plane);
    const ColumnCrossing height(crossings[1], column);
    const Fan fan{.pixels = band.column(view, static_cast<int>(column) + bundle.origin_column) +
                            bundle.origin_row * kBlockColumns,
                  .weight = tent(distance(across, inverse, steps_along_x ? voxel.y : voxel.x)),
                  .per_row = height.per_row(plane),
                  .in_origin_row = height.in_origin_row(plane),
                  .inverse = inverse};
    if (fan.weight != 0) add_fan(fan, rows, voxel.z, sums);
  }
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
  const float per_nearest =
      cuda::reciprocal(fmaxf(depth - fabsf(bundle.depth[kNear]) - fabsf(bundle.depth[kFar]), 1e-9F));
  const auto span_of = [&](const std::array<float, 4>& plane, int begin, int end) {
    const float centre = at(plane, voxel) * cuda::reciprocal(depth);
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
      const float inverse = cuda::reciprocal(ray.along(kAxis));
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

__global__ void __launch_bounds__(kSide* kSide, 3)
    gather_upright(Rays rays, BlockedBand band, Range slices, float* voxels) {
  const Place place(rays, slices, kRun);
  if (!place.kept) return;
  float sums[kRun];
#pragma unroll
  for (int k = 0; k < kRun; ++k) sums[k] = place.z + k < slices.end ? voxels[place.offset(rays, slices, k)] : 0;
  for (int view = band.first_view; view < band.end_view; ++view) add_upright(rays, band, view, place.from_middle, sums);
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

void add_adjoint(const Rays& rays, const Band& band, bool upright, Range slices, float* voxels, float* scratch,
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
                    ceil_div(slices.size(), upright ? kRun : 1));
  const auto kernel = upright ? gather_upright : gather;
  kernel<<<blocks, kSide * kSide, 0, stream>>>(rays, blocked, slices, voxels);
  cuda::check(cudaGetLastError(), "launching the adjoint");
}

}  // namespace tomonest::joseph
