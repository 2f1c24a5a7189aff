#pragma once

#include "reconstruction/device/cuda/constants.cuh"
#include "reconstruction/projectors/strips/instructions.cuh"
#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/task.hpp"

// Where a pillar falls in one view, and with what weights. Both directions of the pair take them from here, to the bit.
namespace tomonest::strips {

inline constexpr int kPillarPatches = (kPillarSide / kPatchSide) * (kPillarSide / kPatchSide);
inline constexpr int kStripSamples = kMostPillarDepth + kExtraSamples;
inline constexpr int kStripChunks = kStripColumns / kChunk + 1;

/// A voxel's weight across the columns. `across` is from its patch's centre, and `centre` from the chunk's middle.
__device__ inline __half2 tent_of(__half2 across, __half2 centre, __half2 narrowing) {
  return __hfma2_sat(-__habs2(__hadd2_rn(across, centre)), narrowing, __float2half2_rn(1));
}

// Its whole weights in its own sample and in the next. A patch's voxels all take the two samples around its centre, so
// one that lies beyond them is extrapolated.
__device__ inline __half2 own_weight(__half2 height, __half2 tent) { return __hfma2(-height, tent, tent); }
__device__ inline __half2 next_weight(__half2 height, __half2 tent) { return __hmul2_rn(height, tent); }

/// Where the rows of a view's window lie among a strip's samples, in fixed point. No window changes a place.
struct alignas(16) StripRows {
  static constexpr int kPoint = 16;
  /// Of a place's bits after the point, so many count.
  static constexpr int kShareBits = 8;

  int first, end;
  int first_place, step;

  __device__ bool empty() const { return end <= first; }
  __device__ int place(int row) const { return first_place + (row - first) * step; }
};

struct Pillar {
  /// Its first voxel.
  int3 corner;
  int slices;

  /// The `number` of the thread block's `count` pillars, which stand side by side along x.
  __device__ Pillar(const PillarTask& task, const Box& box, int number, int count)
      : corner{static_cast<int>(box.x.begin + (blockIdx.x * count + number) * kPillarSide),
               static_cast<int>(box.y.begin + blockIdx.y * kPillarSide),
               static_cast<int>(box.z.begin + blockIdx.z) * task.depth},
        slices(min(task.depth, task.size[2] - corner.z)) {}

  static __host__ __device__ dim3 blocks(const Box& box, int count) {
    return dim3(ceil_div(box.x.size(), count * kPillarSide), ceil_div(box.y.size(), kPillarSide), box.z.size());
  }

  /// Its voxels along x and along y.
  __device__ Range columns() const { return {corner.x, corner.x + kPillarSide}; }
  __device__ Range lines() const { return {corner.y, corner.y + kPillarSide}; }

  /// From the slab's first voxel to the pillar's first slice.
  __device__ Index offset(const PillarTask& task) const {
    return (corner.z - task.slab.z.begin * task.depth) * Index{task.size[0]} * task.size[1];
  }

  /// Counted from the grid's.
  __device__ float3 centre(const PillarTask& task) const {
    const auto from_middle = [&](int first, int count, int axis) {
      return 0.5F * static_cast<float>(2 * first + count - task.size[axis]);
    };
    return {from_middle(corner.x, kPillarSide, 0), from_middle(corner.y, kPillarSide, 1),
            from_middle(corner.z, slices, 2)};
  }

  /// In [0, 1). Multiples of the golden ratio spread the phases evenly over the pillars that a ray meets, and over the
  /// views.
  __device__ float phase(int view) const {
    constexpr unsigned kGolden = 2654435769U;
    return static_cast<float>((view + corner.x / kPillarSide + corner.y / kPillarSide * 7) * kGolden >> 8) * 0x1p-24F;
  }
};

/// A thread block works these out for many views at once, a thread for each. Each product here is spelt
/// out, so that two kernels cannot contract it in different ways.
struct alignas(16) PillarView {
  /// Empty if the pillar is not seen.
  StripRows rows;
  /// At the pillar's centre, for a step along x and along y: the columns, the slices by which a voxel's image rises,
  /// and the share by which its depth grows.
  float2 across, rise, recession;
  /// The centre's column, and its height above the strip's first sample, less half of the pillar's.
  float column, height;

  PillarView() = default;
  /// `number` counts the band's views.
  __device__ PillarView(const PillarTask& task, const Pillar& pillar, int number) {
    const cuda::ViewMatrix view = task.views[number];
    const float3 centre = pillar.centre(task);
    const auto at_centre = [&](float4 plane) {
      return fmaf(plane.x, centre.x, fmaf(plane.y, centre.y, fmaf(plane.z, centre.z, plane.w)));
    };
    const auto slopes = [&](float4 plane, float value, float factor) {
      return float2{__fmul_rn(fmaf(-value, view.depth.x, plane.x), factor),
                    __fmul_rn(fmaf(-value, view.depth.y, plane.y), factor)};
    };
    const float nearness = reciprocal(at_centre(view.depth));
    const float v = __fmul_rn(at_centre(view.v), nearness);
    const float rows_per_sample = __fmul_rn(view.v.z, nearness);
    const float per_row = reciprocal(rows_per_sample);
    column = __fmul_rn(at_centre(view.u), nearness);
    across = slopes(view.u, column, nearness);
    rise = slopes(view.v, v, __fmul_rn(nearness, per_row));
    recession = slopes(view.depth, 0, nearness);

    const auto last_sample = static_cast<float>(pillar.slices + kExtraSamples - 1);
    const float samples_below = __fmul_rn(0.5F, last_sample - 1);
    const float phase = task.dithered ? pillar.phase(task.first_view + number)
                                      : (v - 0.5F - samples_below) - floorf(v - 0.5F - samples_below);
    height = (kExtraSamples - 1) / 2.0F + phase;
    const float first_row = fmaf(-(samples_below + phase), rows_per_sample, v - 0.5F);
    const int first = __float2int_ru(first_row);
    const int end = __float2int_ru(fmaf(last_sample - 0.01F, rows_per_sample, first_row));
    const float step = __fmul_rn(per_row, 1 << StripRows::kPoint);
    // Half of the last bit that counts is added, so that a share is rounded.
    rows = {.first = first - view.window_row,
            .end = min(end - view.window_row, task.rows),
            .first_place = __float2int_rn(__fmul_rn(static_cast<float>(first) - first_row, step)) +
                           (1 << (StripRows::kPoint - StripRows::kShareBits - 1)),
            .step = __float2int_rn(step)};
    if (rows.first < 0) rows = {0, rows.end, rows.end > 0 ? rows.place(0) : 0, rows.step};
    if (!(column > -kStripColumns && column < static_cast<float>(task.columns + kStripColumns))) rows.end = 0;
  }
};

/// Patch lane % kPillarPatches of a pillar that is seen, which reaches one chunk of the strip or two. A warp works its
/// patches out together.
struct PatchView {
  /// The strip's first column, which starts a chunk. From there, the pillar reaches from `begin` to `end`, which is 0
  /// if it misses the window; and the patch from `first` to `last`.
  int first_column, begin, end, first, last;
  /// The samples from the strip's first to that of the patch's first slice.
  int lift;
  /// Its centre's distance from the middle of its first chunk and of the next, in the pillar's tents.
  __half2 centres;
  /// Its centre's height above sample `lift`, in slices; and the pillar's tent over its own.
  __half2 shape;

  __device__ PatchView(const PillarTask& task, const PillarView& view)
      : across_(view.across), rise_(view.rise), per_tent_(reciprocal(largest(view.across))) {
    const int own = threadIdx.x % kPillarPatches;
    const auto x = static_cast<float>(own % kPatchSide * kPatchSide - (kPillarSide - kPatchSide) / 2);
    const auto y = static_cast<float>(own / kPatchSide * kPatchSide - (kPillarSide - kPatchSide) / 2);
    const float nearness = reciprocal(along(view.recession, x, y, 1));
    const float beside = __fmul_rn(along(across_, x, y, 0), nearness);
    const float tent = __fmul_rn(
        largest({fmaf(-beside, view.recession.x, across_.x), fmaf(-beside, view.recession.y, across_.y)}), nearness);
    const float column = view.column + beside;
    const float reach = fmaf((kPatchSide - 1) / 2.0F, fabsf(across_.x) + fabsf(across_.y), tent);
    first = __float2int_rd(column - 0.5F - reach) + 1;
    last = max(__float2int_rd(column - 0.5F + reach), first);
    const float from_middle = column - static_cast<float>((first & -kChunk) + kChunk / 2);
    centres = __floats2half2_rn(from_middle * per_tent_, (from_middle - kChunk) * per_tent_);

    const float height = fmaf(along(rise_, x, y, 0), nearness, view.height);
    lift = static_cast<int>(height);
    shape = __floats2half2_rn(height - static_cast<float>(lift), reciprocal(tent * per_tent_));

    const int least = cuda::least_in_warp(first);
    const int most = cuda::most_in_warp(last);
    first_column = least & -kChunk;
    first -= first_column;
    last -= first_column;
    begin = max(least, 0) - first_column;
    end = min(most + 1, task.columns) - first_column;
    const bool fits =
        last < kStripChunks * kChunk && last < (first & -kChunk) + 2 * kChunk && height >= 0 && lift < kExtraSamples;
    if (end <= begin) {
      end = 0;
    } else if (!__all_sync(cuda::kWholeWarp, fits)) {
      task.counters->misfit = 1;
      end = 0;
    }
  }

  /// For voxel (x, y) of any patch: how far its image lies from a chunk's `column`, as `tent_of` takes it.
  __device__ float across_at(int x, int y, int column) const {
    return __fmul_rn(along(across_, in_patch(x), in_patch(y), (kChunk - 1) / 2.0F - static_cast<float>(column)),
                     per_tent_);
  }
  /// And how far above that of the patch's centre.
  __device__ float rise_at(int x, int y) const { return along(rise_, in_patch(x), in_patch(y), 0); }

 private:
  static __device__ float in_patch(int voxel) { return static_cast<float>(voxel) - (kPatchSide - 1) / 2.0F; }
  static __device__ float along(float2 slope, float x, float y, float offset) {
    return fmaf(slope.x, x, fmaf(slope.y, y, offset));
  }
  static __device__ float largest(float2 slope) { return fmaxf(fabsf(slope.x), fabsf(slope.y)); }

  float2 across_, rise_;
  /// The reciprocal of a tent's half width at the pillar's centre, in columns.
  float per_tent_;
};

}  // namespace tomonest::strips
