#pragma once

#include <climits>

#include "reconstruction/device/cuda/constants.cuh"
#include "reconstruction/projectors/strips/instructions.cuh"
#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/task.hpp"

// Where a pillar of the forward projection falls in one view. A warp works that out together.
namespace tomonest::strips {

inline constexpr int kPillarPatches = (kPillarSide / kPatchSide) * (kPillarSide / kPatchSide);
/// A matrix product makes this many columns of a strip.
inline constexpr int kWindowColumns = 8;
inline constexpr int kWindows = kStripColumns / kWindowColumns;

/// One patch in one view, in words that the warp's lanes pass around.
struct PatchNote {
  /// Half floats: its centre's distance from the middle of its even window, and of its odd one, in the pillar's tents.
  unsigned centres;
  /// Half floats: its centre's height above sample `lift`, in slices; and the pillar's tent over its own.
  unsigned shape;
  /// A bit for each window that it reaches, and then one that tells that it reaches the sample below.
  unsigned reach;
  /// The samples from a strip's first to that of the patch's first slice.
  int lift;
};

struct PillarView {
  /// The strip's first column, which is even, and how many it has. None if the pillar is not seen.
  int first_column = 0, columns = 0;
  /// The texel row of the strip's first sample, and the rows from one sample to the next.
  float first_row, rows_per_sample;
  /// For a step along x and along y: the columns, and the slices by which a voxel's image rises.
  float2 across, rise;
  /// The reciprocal of a tent's half width, in columns.
  float per_tent;
  /// Of patch lane % kPillarPatches.
  PatchNote note;

  /// `centre` is counted from the grid's. `phase` is in [0, 1).
  __device__ PillarView(const ProjectionTask& task, const cuda::ViewMatrix& view, float3 centre, int slices,
                        float phase) {
    const auto at = [&](float4 plane, float x, float y) {
      return fmaf(plane.x, x, fmaf(plane.y, y, fmaf(plane.z, centre.z, plane.w)));
    };
    const auto slopes = [&](float4 plane, float value, float factor) {
      return float2{fmaf(-value, view.depth.x, plane.x) * factor, fmaf(-value, view.depth.y, plane.y) * factor};
    };
    const auto largest = [](float2 slope) { return fmaxf(fabsf(slope.x), fabsf(slope.y)); };
    const auto over_half_a_patch = [](float2 slope) {
      return (kPatchSide - 1) / 2.0F * (fabsf(slope.x) + fabsf(slope.y));
    };

    const float nearness = reciprocal(at(view.depth, centre.x, centre.y));
    const float u = at(view.u, centre.x, centre.y) * nearness;
    const float v = at(view.v, centre.x, centre.y) * nearness;
    rows_per_sample = view.v.z * nearness;
    const float per_row = reciprocal(rows_per_sample);
    const float samples_below = 0.5F * static_cast<float>(slices - 1 + kExtraSamples - 1);
    if (!task.dithered) phase = (v - 0.5F - samples_below) - floorf(v - 0.5F - samples_below);
    first_row = v - 0.5F - (samples_below + phase) * rows_per_sample;
    const float last_row = fmaf(static_cast<float>(slices + kExtraSamples - 1), rows_per_sample, first_row);
    if (last_row <= static_cast<float>(view.window_row) || first_row >= static_cast<float>(view.window_row + task.rows))
      return;
    across = slopes(view.u, u, nearness);
    rise = slopes(view.v, v, nearness * per_row);
    per_tent = reciprocal(largest(across));

    const int patch = threadIdx.x % kPillarPatches;
    const float x = centre.x + static_cast<float>(patch % kPatchSide * kPatchSide - (kPillarSide - kPatchSide) / 2);
    const float y = centre.y + static_cast<float>(patch / kPatchSide * kPatchSide - (kPillarSide - kPatchSide) / 2);
    const float own_nearness = reciprocal(at(view.depth, x, y));
    const float own_u = at(view.u, x, y) * own_nearness;
    const float tent = largest(slopes(view.u, own_u, own_nearness));
    const float reach = over_half_a_patch(across) + tent;
    const int first = __float2int_rd(own_u - 0.5F - reach) + 1;
    const int last = max(__float2int_rd(own_u - 0.5F + reach), first);
    first_column = cuda::least_in_warp(first) & ~1;
    const int end_column = 1 - cuda::least_in_warp(-last);
    if (end_column <= 0 || first_column >= task.columns) return;

    const float height = fmaf(at(view.v, x, y) * own_nearness - v, per_row, (kExtraSamples - 1) / 2.0F + phase);
    const float spread = over_half_a_patch(rise);
    const int lift = static_cast<int>(height + spread);
    const int first_window = (first - first_column) / unsigned{kWindowColumns};
    const int last_window = (last - first_column) / unsigned{kWindowColumns};
    const bool fits =
        last_window < kWindows && last_window <= first_window + 1 && spread <= 0.5F && lift > 0 && lift < kExtraSamples;
    if (!__all_sync(cuda::kWholeWarp, fits)) {
      task.counters->misfit = 1;
      return;
    }
    columns = end_column - first_column;
    const auto from_window = [&](int parity) {
      const int window = first_window + (first_window + parity) % 2;
      return (own_u - static_cast<float>(first_column + kWindowColumns * window + kWindowColumns / 2)) * per_tent;
    };
    const bool reaches_below = height - spread < static_cast<float>(lift);
    note = {.centres = cuda::bits_of(__floats2half2_rn(from_window(0), from_window(1))),
            .shape = cuda::bits_of(__floats2half2_rn(height - static_cast<float>(lift), reciprocal(tent * per_tent))),
            .reach = ((2U << last_window) - (1U << first_window)) | reaches_below << kWindows,
            .lift = lift};
  }
};

}  // namespace tomonest::strips
