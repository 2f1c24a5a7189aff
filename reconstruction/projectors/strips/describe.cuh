#pragma once

#include "reconstruction/projectors/cuda/half_range.cuh"
#include "reconstruction/projectors/strips/cut.cuh"

// Where a warp's patches lie in each strip. A lane describes one view, and two neighbouring lanes a pair.
namespace tomonest::strips {

/// A patch's centre in one view: its place in the first window, its place past the first tap, and its weight.
struct alignas(8) Patch {
  __half2 u_and_shift;
  /// The upper half is an integer: the bytes from the pair's first strip to that window and tap, and in its last bit
  /// whether the tap is a slice's second row.
  __half2 weight_and_offset;
};

struct alignas(16) PatchInPair {
  Patch views[2];
};

/// How those three change from voxel to voxel, along x and along y.
struct alignas(16) Slopes {
  __half2 u, shift, weight;
  /// The first view has a byte for each patch: its taps beyond two, and above those its narrow windows.
  /// The second has 0 if the warp sees neither view, and else one more than the power of two by which the pair's texels
  /// are too small.
  unsigned counts;
};

inline constexpr int kTapBits = 4;
/// The columns of each window but the first.
inline constexpr int kNarrow = kChunk / 2;

struct PairNotes {
  Slopes slopes[2];
  PatchInPair patches[kWarpPatches];
};

/// A warp's notes on its next pairs of views.
template <Form kForm>
struct Notes {
  PairNotes pairs[kDescribed];
};

template <>
struct Notes<Form::helical> {
  PairNotes pairs[kDescribed];
  /// For each pair, patch and height: both views' weights. One more puts the pairs in different banks.
  __half2 shares[kDescribed][kWarpPatches * 8 + 1];
};

/// Where a warp lies.
struct WarpPlace {
  /// Of its first patch, as a view's matrix takes it.
  float3 centre;
  /// A bit for each patch that holds a voxel to sum.
  unsigned live;
};

/// Multiples of 1/128 add exactly in half floats, so that a voxel's two weights along u add up to one.
__device__ inline float snapped(float value) {
  constexpr float kRounding = 0x1.8p16F;
  return __fadd_rn(__fadd_rn(value, kRounding), -kRounding);
}

/// The lane notes view `slot`, whose strip is `cut`.
template <Form kForm>
__device__ void describe(const StripTask& task, const WarpPlace& warp, int slot, const Cut& cut, PairNotes& notes) {
  constexpr int kRows = rows_per_slice(kForm);
  constexpr float kReach = (kPatchSide - 1) / 2.0F;
  const int side = slot % 2;
  const int known = min(slot, task.view_count - 1);
  const ViewMatrix view = task.views[known];
  const unsigned peak = task.upright.peaks[known];
  const unsigned used = cut.rows > 0 ? warp.live : 0;
  const float per_row = reciprocal(static_cast<float>(cut.row_step) / (1 << kRowBits));

  const Image middle(view, {warp.centre.x + (kWarpPatches - 1) * kPatchSide / 2.0F, warp.centre.y, warp.centre.z});
  const auto slope = [&](float4 row, float at, float scale) {
    if (used == 0) return float2{};
    return float2{__fmul_rn(fmaf(-at, view.depth.x, row.x), scale), __fmul_rn(fmaf(-at, view.depth.y, row.y), scale)};
  };
  const float2 exact_u = slope(view.u, middle.u + 0.5F, middle.inverse_depth);
  const float2 u_slope{snapped(exact_u.x), snapped(exact_u.y)};
  const float2 shift_slope = slope(view.v, middle.v, __fmul_rn(middle.inverse_depth, per_row));
  constexpr float kPower = kForm == Form::helical ? 1 : 2;
  const float2 weight_slope = slope({}, view.falloff > 0 ? kPower : 0, middle.inverse_depth);
  const float u_reach = __fmul_rn(kReach, fabsf(u_slope.x) + fabsf(u_slope.y));
  const float shift_reach = __fmul_rn(kReach, fabsf(shift_slope.x) + fabsf(shift_slope.y));
  const int spare_rows = (task.shape.lines - 8 * task.shape.run + 1) * kRows;

  unsigned counts = 0;
#pragma unroll 2
  for (int p = 0; p < kWarpPatches; ++p) {
    const bool is_used = (used >> p & 1) != 0;
    const Image image(view, {warp.centre.x + static_cast<float>(p * kPatchSide), warp.centre.y, warp.centre.z});
    const float u = is_used ? snapped(image.u - static_cast<float>(cut.first_chunk * kChunk)) : 0;
    const float shift = is_used ? __fmul_rn(image.v - cut.base_row, per_row) : 0;
    // A thread loads two texels at once, so windows start at even columns.
    int column = max(static_cast<int>(u - u_reach), 0) & ~1;
    int tap = max(static_cast<int>(shift - shift_reach), 0);
    const unsigned more_windows = max((__float2int_ru(u + u_reach) - column) / kNarrow - 1, 0);
    const unsigned more_taps = max(__float2int_ru(shift + shift_reach) - tap - 1, 0);
    const unsigned own = is_used ? more_taps | more_windows << 16 : 0;
    const unsigned both = __vmaxu2(own, __shfl_xor_sync(kWholeWarp, own, 1));
    const int taps = (both & 0xFFFF) + 2;
    if (taps > kMostTaps) task.counters->misfit = 1;
    // What only the other view needs must still lie inside this strip's room.
    column = min(column, task.shape.columns - kChunk - static_cast<int>(both >> 16) * kNarrow);
    tap = min(tap, spare_rows - taps);
    counts |= ((both | both >> (16 - kTapBits)) & 0xFF) << 8 * p;

    const float falling = kForm == Form::helical ? fmaf(image.inverse_depth, view.falloff, view.constant)
                                                 : cuda::weight_at(view, image.inverse_depth);
    const unsigned offset = side * task.strip_bytes + row_offset<kRows>(task, tap) + 2 * column + tap % unsigned{kRows};
    notes.patches[p].views[side] = {
        .u_and_shift = __floats2half2_rn(u - static_cast<float>(column), shift - static_cast<float>(tap)),
        .weight_and_offset = __halves2half2(__float2half_rn(is_used ? falling : 0), __ushort_as_half(offset))};
  }
  const int own_state = slot < task.view_count ? 2 * cuda::excess_of(peak) + (used != 0) : 0;
  const int other_state = __shfl_xor_sync(kWholeWarp, own_state, 1);
  const unsigned state = (own_state | other_state) % 2 == 0 ? 0 : max(own_state, other_state) / 2 + 1;
  notes.slopes[side] = {.u = __float22half2_rn(u_slope),
                        .shift = __float22half2_rn(shift_slope),
                        .weight = __float22half2_rn(weight_slope),
                        .counts = side == 0 ? counts : state};
}

/// The lane notes the share that view `slot` has of each group of runs of each patch, at its centre. All views are
/// weighed at the same points, so the weights of a line still add up to 1. `first_slice` is from the grid's centre.
/// Returns false if all shares are 0.
template <int kRun>
__device__ bool describe_helix(const StripTask& task, const HelixColumn (&columns)[kWarpPatches], float first_slice,
                               int slot, Notes<Form::helical>& notes) {
  constexpr int kHeights = 8 / runs_weighed(kRun);
  constexpr int kApart = kRun * runs_weighed(kRun);
  const HelixView turn = task.helix_views[min(slot, task.view_count - 1)];
  const unsigned lane = cuda::fresh_thread() % 32;
  __half* shares = reinterpret_cast<__half*>(notes.shares[lane / 2]) + lane % 2;
  bool has_share = false;
#pragma unroll 1
  for (int column = 0; column < kWarpPatches; ++column) {
    std::array<float, kHeights> weights{};
    task.helix.weigh_slices<kHeights>(columns[column], turn, first_slice + (kApart - 1) / 2.0F, kApart,
                                      [&](const std::array<float, kHeights>& found) {
                                        weights = found;
                                        has_share = true;
                                      });
#pragma unroll
    for (int height = 0; height < kHeights; ++height)
      shares[2 * (8 * column + height)] = __float2half_rn(weights[height]);
  }
  return has_share;
}

}  // namespace tomonest::strips
