#pragma once

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/projectors/joseph/gather.cuh"

// The transpose for a detector that stands beside z. A run of voxels along z then meets a few detector columns, and
// what the rays of one column share is worked out once. Those rays are a fan.
namespace tomonest::joseph {

/// The rays that sample voxel k of a run lie within `reach` rows of first + k step.
struct RowsOfRun {
  float first, step, reach;
};

struct UprightFan {
  /// The pixel in the origin's row.
  const float* pixels;
  /// What all of its rays' weights share.
  float weight;
  /// A ray's height is (row * per_row + in_origin_row) * inverse.
  float per_row, in_origin_row, inverse;

  __device__ float share(float row, float z) const {
    return tent(distance(fmaf(row, per_row, in_origin_row), inverse, z));
  }
  __device__ RowsOfRun rows_from(float z) const {
    const float step = reciprocal(per_row * inverse);
    return {fmaf(z, step, -in_origin_row * reciprocal(per_row)), step, fabsf(step)};
  }
};

/// A linear function of a ray's row.
struct AlongColumn {
  float per_row, in_origin_row;

  __device__ float at(float row) const { return fmaf(row, per_row, in_origin_row); }
};

/// Only those of its rays count that step along `kAxis`, which is x or y.
template <int kAxis>
struct LeaningFan {
  static constexpr float weight = 1;
  const float* pixels;
  /// The rays' direction along that axis and along the other, and their crossings as ColumnCrossing gives them.
  AlongColumn along, other, across, height;
  /// The voxels' place along the other axis.
  float place;

  __device__ float share(float row, float z) const {
    const float advance = along.at(row);
    const float inverse = reciprocal(advance);
    const bool counts = kAxis == 0 ? fabsf(advance) >= fabsf(other.at(row)) : fabsf(advance) > fabsf(other.at(row));
    return counts ? tent(distance(across.at(row), inverse, place)) * tent(distance(height.at(row), inverse, z)) : 0;
  }

  /// The row at a height is a ratio of two linear functions. Between its poles that curve bends one way, so it strays
  /// from a chord by at most twice what it does in the middle.
  __device__ RowsOfRun rows_from(float z) const {
    const auto divisor = [&](float at) { return fmaf(-at, along.per_row, height.per_row); };
    const auto row_at = [&](float at) {
      return fmaf(at, along.in_origin_row, -height.in_origin_row) * reciprocal(divisor(at));
    };
    if (!(divisor(z - 1) * divisor(z + kRun) > 0)) return {0, 0, 2 * kMaxSide};
    const float below = row_at(z - 1);
    const float above = row_at(z + kRun);
    const float step = (above - below) * (1.0F / (kRun + 1));
    return {below + step, step, fabsf(step) + fabsf(below + above - 2 * row_at(z + 0.5F * (kRun - 1)))};
  }
};

/// In one instruction. The compiler would take the pointer apart, and add its pieces for each voxel.
__device__ inline const float* rows_on(const float* pixel, unsigned rows) {
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(pixel) : "r"(rows), "n"(kBlockColumns * sizeof(float)));
  return pixel;
}

/// Adds a fan to a run of voxels from `first_z` up. The band has `rows`. Rows that are too far from a voxel add zeros,
/// so all three ways give the same bits.
template <class Fan>
__device__ void add_fan(const Fan& fan, Span rows, float first_z, float (&sums)[kRun]) {
  const RowsOfRun run = fan.rows_from(first_z);
  // A voxel's rows start at the whole part of its `lowest`, and there are at most `taps` of them.
  const float taps = 2 * (run.reach + kSlack);
  const float first_lowest = run.first + 1 - taps / 2;
  const auto lowest = [&](int k) { return fmaf(static_cast<float>(k), run.step, first_lowest); };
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
  if (inside && taps <= 2) return add_unchecked.template operator()<2>();
  if (inside && taps <= 3) return add_unchecked.template operator()<3>();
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

/// How far a step along x or y moves an image from `column`, times its depth.
__device__ inline float sideways(const RayBundle& bundle, float column) {
  return fmaxf(fabsf(fmaf(-column, bundle.depth[0], bundle.column[0])),
               fabsf(fmaf(-column, bundle.depth[1], bundle.column[1])));
}

/// Adds an upright view to a run of voxels from `voxel` up. They all meet the same detector columns.
__device__ inline void add_upright(const Rays& rays, const BlockedBand& band, int view, float3 voxel,
                                   float (&sums)[kRun]) {
  const RayBundle& bundle = rays.bundles[view];
  const float depth = at(bundle.depth, voxel);
  const float centre = at(bundle.column, voxel) * reciprocal(depth);
  const float nearest = fmaxf(depth - fmaxf(fabsf(bundle.depth[0]), fabsf(bundle.depth[1])), 1e-9F);
  const Span columns = pixels_near(centre, sideways(bundle, centre) * reciprocal(nearest), -bundle.origin_column,
                                   rays.columns - bundle.origin_column);
  const Span rows = rows_of(band, bundle);
#pragma unroll 1
  for (float column = columns.first; column <= columns.last; ++column) {
    const float along_x = bundle.direction[0].in_origin_row(column);
    const float along_y = bundle.direction[1].in_origin_row(column);
    const bool steps_along_x = fabsf(along_x) >= fabsf(along_y);
    const float inverse = reciprocal(steps_along_x ? along_x : along_y);
    const float plane = steps_along_x ? voxel.x : voxel.y;
    const auto& crossings = bundle.crossings[steps_along_x ? 0 : 1];
    const float across = ColumnCrossing(crossings[0], column).in_origin_row(plane);
    const ColumnCrossing height(crossings[1], column);
    const UprightFan fan{.pixels = band.column(view, static_cast<int>(column) + bundle.origin_column) +
                                   bundle.origin_row * kBlockColumns,
                         .weight = tent(distance(across, inverse, steps_along_x ? voxel.y : voxel.x)),
                         .per_row = height.per_row(plane),
                         .in_origin_row = height.in_origin_row(plane),
                         .inverse = inverse};
    if (fan.weight != 0) add_fan(fan, rows, voxel.z, sums);
  }
}

template <int kAxis>
__device__ void add_leaning_fan(const BlockedBand& band, int view, const RayBundle& bundle, float column, float3 voxel,
                                float (&sums)[kRun]) {
  const auto direction = [&](int axis) {
    return AlongColumn{bundle.direction[axis].per_row, bundle.direction[axis].in_origin_row(column)};
  };
  const AlongColumn along = direction(kAxis);
  const AlongColumn other = direction(1 - kAxis);
  const Span rows = rows_of(band, bundle);
  constexpr float kRounding = 1.001F;
  const auto is_slower = [&](float row) {
    return copysignf(1, other.at(rows.first)) * other.at(row) > kRounding * fabsf(along.at(row));
  };
  if (is_slower(rows.first) && is_slower(rows.last)) return;
  const auto crossing = [&](int which) {
    const ColumnCrossing all(bundle.crossings[kAxis][which], column);
    const float plane = kAxis == 0 ? voxel.x : voxel.y;
    return AlongColumn{all.per_row(plane), all.in_origin_row(plane)};
  };
  const LeaningFan<kAxis> fan{
      .pixels = band.column(view, static_cast<int>(column) + bundle.origin_column) + bundle.origin_row * kBlockColumns,
      .along = along,
      .other = other,
      .across = crossing(0),
      .height = crossing(1),
      .place = kAxis == 0 ? voxel.y : voxel.x};
  add_fan(fan, rows, voxel.z, sums);
}

/// Adds a leaning view to a run of voxels from `voxel` up.
__device__ inline void add_leaning(const Rays& rays, const BlockedBand& band, int view, float3 voxel,
                                   float (&sums)[kRun]) {
  const RayBundle& bundle = rays.bundles[view];
  // The columns that see a box around the run: a slice more at each end, and a voxel to each side along x or y.
  float low = INFINITY;
  float high = -INFINITY;
#pragma unroll
  for (const float by : {-1.0F, float{kRun}}) {
    const float3 end{voxel.x, voxel.y, voxel.z + by};
    const float depth = at(bundle.depth, end);
    const float nearest = depth - fmaxf(fabsf(bundle.depth[0]), fabsf(bundle.depth[1]));
    const float centre = nearest > 0 ? at(bundle.column, end) * reciprocal(depth) : 0;
    const float reach = nearest > 0 ? sideways(bundle, centre) * reciprocal(nearest) : 2 * kMaxSide;
    low = fminf(low, centre - reach);
    high = fmaxf(high, centre + reach);
  }
  const Span columns =
      pixels_near((low + high) / 2, (high - low) / 2, -bundle.origin_column, rays.columns - bundle.origin_column);
#pragma unroll 1
  for (float column = columns.first; column <= columns.last; ++column) {
    if (bundle.uses(0)) add_leaning_fan<0>(band, view, bundle, column, voxel, sums);
    if (bundle.uses(1)) add_leaning_fan<1>(band, view, bundle, column, voxel, sums);
  }
}

}  // namespace tomonest::joseph
