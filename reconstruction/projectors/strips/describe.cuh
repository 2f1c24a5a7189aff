#pragma once

#include "reconstruction/projectors/cuda/half_range.cuh"
#include "reconstruction/projectors/cuda/task.cuh"
#include "reconstruction/projectors/strips/instructions.cuh"
#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/task.hpp"

// Where a brick meets each view. A lane describes one view, and two neighbouring lanes a pair. As in sample.cuh, each
// product is spelt out: a strip is described twice, and both must agree to the bit.
namespace tomonest::strips {

using cuda::bits_of;
using cuda::kWholeWarp;
using cuda::ViewMatrix;

/// A strip's rows are counted in these parts of an upright view's row.
inline constexpr int kRowBits = 12;

/// A brick, less its patches and slices beyond the grid. It does not depend on the slab.
struct Brick {
  /// From the grid's centre, as a view's matrix takes it.
  float3 centre;
  /// From the centre to the outermost voxels.
  float3 reach;

  Brick() = default;
  __device__ Brick(const StripTask& task, int3 first, int depth) {
    const auto last = [](int first, int side, float middle, int step) {
      const int size = (static_cast<int>(2 * middle) + step) / step * step;
      return static_cast<float>(min(side, size - first) - 1);
    };
    reach = {last(first.x, kBrickX, task.middle.x, kPatchSide) / 2,
             last(first.y, kBrickY, task.middle.y, kPatchSide) / 2, last(first.z, depth, task.middle.z, 1) / 2};
    centre = {static_cast<float>(first.x) + reach.x - task.middle.x,
              static_cast<float>(first.y) + reach.y - task.middle.y,
              static_cast<float>(first.z) + reach.z - task.middle.z};
  }
};

/// Where a point falls on an upright view. Texel centres lie at whole numbers of `u`.
struct Image {
  float inverse_depth, u, v;

  __device__ Image(const ViewMatrix& view, float3 point) {
    inverse_depth = reciprocal(cuda::apply(view.depth, point));
    u = fmaf(cuda::apply(view.u, point), inverse_depth, -0.5F);
    v = __fmul_rn(cuda::apply(view.v, point), inverse_depth);
  }
};

/// What a warp needs to copy its part of a strip.
struct alignas(16) Cut {
  /// In the view's window, with kRowBits after the point.
  int first_row, row_step;
  /// The rows of the batch before that window.
  int rows_before;
  short first_chunk;
  unsigned char chunks, rows;
};

/// The part of a view that a brick needs: one row for each slice, and some more for the cone's slope.
struct Strip {
  Cut cut;
  /// The brick's centre falls on row `v` of the view, and slices are `1 / per_row` rows apart there.
  float v, per_row;
  /// The strip's rows before the one that the brick's first slice falls on, at its centre.
  float lead;
  /// Its rows beyond one for each slice.
  float spare_rows;

  /// `slot` is the view's place in the batch. A view that is not `wanted`, or that misses the brick, has no rows.
  __device__ Strip(const StripTask& task, const Brick& brick, const ViewMatrix& view, int slot, bool wanted) {
    const Image centre(view, brick.centre);
    float2 low{centre.u, centre.v};
    float2 high = low;
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const Image image(view, {brick.centre.x + (corner % 2 == 0 ? brick.reach.x : -brick.reach.x),
                               brick.centre.y + (corner / 2 == 0 ? brick.reach.y : -brick.reach.y), brick.centre.z});
      low = {fminf(low.x, image.u), fminf(low.y, image.v)};
      high = {fmaxf(high.x, image.u), fmaxf(high.y, image.v)};
    }
    const UprightViews& upright = task.upright;
    const float step = __fmul_rn(view.v.z, centre.inverse_depth);
    v = centre.v;
    per_row = reciprocal(step);
    // Multiples of the golden ratio spread evenly, so every voxel gets the same blur and the same noise.
    constexpr unsigned kGolden = 2654435769U;
    const unsigned phase = upright.dithered ? static_cast<unsigned>(upright.first_view + slot) / 2 * kGolden : 0;
    lead = fmaf(static_cast<float>(phase >> 8), 0x1p-24F, ceilf(fmaf(v - low.y, per_row, kSlack)));
    spare_rows = floorf(fmaf(high.y - v, per_row, lead + kSlack)) + 1;
    const float rows = fmaf(2, brick.reach.z, 1) + spare_rows;
    const float top = fmaf(-(brick.reach.z + lead), step, v);
    const float first_chunk = floorf((low.x - kSlack) / kChunk);
    const float end_chunk = floorf((high.x + 1 + kSlack) / kChunk) + 1;
    const bool seen = wanted && end_chunk > 0 && first_chunk < static_cast<float>(upright.chunks) &&
                      fmaf(rows, step, top) > view.origin_row &&
                      top < view.origin_row + static_cast<float>(upright.rows);
    cut = {};
    if (!seen) return;
    cut = {.first_row = __float2int_rd(top * (1 << kRowBits)) - static_cast<int>(view.origin_row) * (1 << kRowBits),
           .row_step = __float2int_rn(step * (1 << kRowBits)),
           .rows_before = slot * upright.rows,
           .first_chunk = static_cast<short>(first_chunk),
           .chunks = static_cast<unsigned char>(fminf(end_chunk - first_chunk, 255)),
           .rows = static_cast<unsigned char>(fminf(rows, 255))};
  }

  __device__ bool fits(const Shape& shape) const {
    return cut.rows == 0 || (cut.chunks * kChunk <= shape.columns && spare_rows <= shape.rows - shape.depth());
  }
};

// In each __half2 below, the low half belongs to the pair's first view.

/// At a patch's centre: its place in the first window, its place past the first tap, and its weight.
struct alignas(16) Patch {
  __half2 u, shift, weight;
  /// The bytes from the start of each strip to that window and tap.
  unsigned offsets;
};

/// How those three change from voxel to voxel, along x and along y.
struct alignas(16) Slopes {
  __half2 u[2], shift[2], weight[2];
  /// A byte for each patch: its taps along z, and above those its windows along u, less one. kExceeds may be set too.
  unsigned counts;
  /// The pair's texels are smaller than they should be by this power of two.
  int excess;
};

inline constexpr int kTapBits = 5;
inline constexpr unsigned kExceeds = 1U << 31;
/// The taps that share their loads.
inline constexpr int kTapsAtOnce = 3;

/// A warp's notes on its place, and on the next pairs of views.
struct Notes {
  Brick brick;
  /// The centre of its first patch, as a view's matrix takes it.
  float2 first_centre;
  /// A bit for each patch that holds a voxel to sum.
  unsigned live;
  /// Its views in the batch. The first is even, so that a view has the same partner in any batch.
  int first_view, end_view;
  /// One for each round.
  Cut cuts[2 * kDescribed / kRound];
  Slopes slopes[kDescribed];
  Patch patches[kDescribed][kWarpPatches];
};

/// In loads of 16 bytes, which a struct of small members does not get by itself.
template <class Note>
__device__ Note read(const Note& note) {
  uint4 words[sizeof(Note) / sizeof(uint4)];
#pragma unroll
  for (int i = 0; i < sizeof(Note) / sizeof(uint4); ++i) words[i] = reinterpret_cast<const uint4*>(&note)[i];
  return *reinterpret_cast<const Note*>(words);
}

/// Both views' values, for the lane of the pair's first view.
__device__ inline __half2 paired(float value) {
  return __floats2half2_rn(value, __shfl_down_sync(kWholeWarp, value, 1));
}

__device__ inline int most_of_pair(int value) { return max(value, __shfl_xor_sync(kWholeWarp, value, 1)); }

/// Multiples of 1/128 add exactly in half floats, so that a voxel's two weights along u add up to one.
__device__ inline float snapped(float value) { return __fmul_rn(rintf(value * 128), 1.0F / 128); }

/// Notes the strips from `first_pair` on. A warp copies from one view of each round.
template <int kShape>
__device__ void describe_cuts(const StripTask& task, int first_pair, Notes& notes) {
  constexpr Shape kRoom = kShapes[kShape];
  const int lane = cuda::fresh_thread() % 32;
  const int slot = notes.first_view + 2 * first_pair + lane;
  Strip strip(task, notes.brick, task.views[min(slot, notes.end_view - 1)], slot, slot < notes.end_view);
  if (!strip.fits(kRoom)) {
    task.counters->misfit = 1;
    strip.cut = {};
  }
  if (lane % kRound == threadIdx.x / 32 % kRound) notes.cuts[lane / kRound] = strip.cut;
}

/// Notes the patches from `first_pair` on.
template <int kShape>
__device__ void describe_patches(const StripTask& task, int first_pair, Notes& notes) {
  constexpr Shape kRoom = kShapes[kShape];
  constexpr float kReach = (kPatchSide - 1) / 2.0F;
  const int lane = cuda::fresh_thread() % 32;
  const int slot = notes.first_view + 2 * first_pair + lane;
  const bool wanted = slot < notes.end_view;
  const ViewMatrix view = task.views[min(slot, notes.end_view - 1)];
  const Strip strip(task, notes.brick, view, slot, wanted);
  const bool seen = strip.cut.rows > 0 && strip.fits(kRoom);

  const float3 first_centre{notes.first_centre.x, notes.first_centre.y, notes.brick.centre.z};
  const Image middle(view, {first_centre.x + (kWarpPatches - 1) * kPatchSide / 2.0F, first_centre.y, first_centre.z});
  const float inverse = seen ? middle.inverse_depth : 0;
  const auto slope = [&](float4 row, float at, float scale) {
    if (!seen) return float2{};
    return float2{__fmul_rn(fmaf(-at, view.depth.x, row.x), scale), __fmul_rn(fmaf(-at, view.depth.y, row.y), scale)};
  };
  const float2 exact_u = slope(view.u, middle.u + 0.5F, inverse);
  const float2 u_slope{snapped(exact_u.x), snapped(exact_u.y)};
  const float2 shift_slope = slope(view.v, middle.v, __fmul_rn(inverse, strip.per_row));
  const float2 weight_slope = slope({}, view.falloff > 0 ? 2 : 0, inverse);
  const float u_reach = __fmul_rn(kReach, fabsf(u_slope.x) + fabsf(u_slope.y));
  const float shift_reach = __fmul_rn(kReach, fabsf(shift_slope.x) + fabsf(shift_slope.y));

  unsigned counts = 0;
#pragma unroll 1
  for (int p = 0; p < kWarpPatches; ++p) {
    const bool used = seen && (notes.live >> p & 1) != 0;
    const Image image(view, {first_centre.x + static_cast<float>(p * kPatchSide), first_centre.y, first_centre.z});
    const float u = used ? snapped(image.u - static_cast<float>(strip.cut.first_chunk * kChunk)) : 0;
    const float shift = used ? fmaf(image.v - strip.v, strip.per_row, strip.lead) : 0;
    // A thread loads two texels at once, so windows start at even columns.
    int column = max(static_cast<int>(u - u_reach), 0) / 2 * 2;
    int tap = max(static_cast<int>(shift - shift_reach), 0);
    const int windows = most_of_pair(used ? (__float2int_ru(u + u_reach) - column) / kChunk + 1 : 1);
    const int taps = most_of_pair(used ? __float2int_ru(shift + shift_reach) - tap + 1 : 0);
    // What only the other view needs must still lie inside this strip's room.
    column = min(column, kRoom.columns - windows * kChunk);
    tap = min(tap, kRoom.rows - kRoom.depth() + 1 - max(taps, 2));
    counts |= (taps | (windows - 1) << kTapBits) << 8 * p;

    const unsigned offset = 2 * (tap * kRoom.columns + column);
    const Patch patch{.u = paired(u - static_cast<float>(column)),
                      .shift = paired(shift - static_cast<float>(tap)),
                      .weight = paired(used ? cuda::weight_at(view, image.inverse_depth) : 0),
                      .offsets = offset | __shfl_down_sync(kWholeWarp, offset, 1) << 16};
    if (lane % 2 == 0) notes.patches[lane / 2][p] = patch;
  }
  const int excess = most_of_pair(wanted ? cuda::excess_of(task.upright.peaks[slot]) : 0);
  const Slopes slopes{.u = {paired(u_slope.x), paired(u_slope.y)},
                      .shift = {paired(shift_slope.x), paired(shift_slope.y)},
                      .weight = {paired(weight_slope.x), paired(weight_slope.y)},
                      .counts = counts | (excess > 0 ? kExceeds : 0),
                      .excess = excess};
  if (lane % 2 == 0) notes.slopes[lane / 2] = slopes;
}

}  // namespace tomonest::strips
