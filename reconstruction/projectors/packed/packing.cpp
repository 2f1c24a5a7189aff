#include "reconstruction/projectors/packed/packing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "reconstruction/core/tiling.hpp"

namespace tomonest {
namespace {

/// How far a sample may land from its place, in pixels, and at what distance the result stops being usable.
constexpr double kTolerance = 0.1;
constexpr double kUnusable = 1;

// Where packed is as accurate as bilinear. These limits are empirical: tests/cuda/accuracy_test.cpp measures both sides
// of them.
/// Rows a voxel. With finer voxels, bilinear sampling recovers some detail beyond the rows' Nyquist frequency, and a
/// shifted copy cannot. Coarser ones than the second were not measured.
constexpr double kFewestRows = 0.85;
constexpr double kMostRows = 2.2;
/// How many rows the outermost slice's image must cross, from nearest to farthest, to lose its place between rows.
constexpr double kEvenSweep = 24;
/// The four channels are on whole rows if their squared distances from them add up to less than one channel's at
/// `kTolerance`.
constexpr double kOnRows = 0.01;

/// The tolerance is meant in voxels, so in rows it is scaled by the rows a voxel, within these bounds.
constexpr double kLeastScale = 0.5;
constexpr double kMostScale = 1.5;
/// Levels are spread by this factor at a time, until they are few enough.
constexpr double kSpread = 1.05;
/// Rounding must not take a spacing that was made for the tolerance past it.
constexpr double kRounding = 1.001;

/// In texture fetches: what packing a texel costs, and what packed sampling saves for each voxel. The saving is one
/// less the ratio of the two samplings' speeds.
constexpr double kPackingFetches = 4;
constexpr double kSavedFetches = 0.68;

/// How a voxel's image moves from one slice to the next, over all voxels and views.
struct Steps {
  double rows_low = std::numeric_limits<double>::infinity();
  double rows_high = -std::numeric_limits<double>::infinity();
  double rows_on_axis = 0;
  double columns = 0;
  /// The error of taking the image's path along a run as straight.
  double bend = 0;
};

Steps measure_steps(const SystemGeometry& geometry) {
  Steps steps;
  for (const DetectorFromVoxel& view : geometry.views) {
    for (Vec3 corner : geometry.outline) {
      for (const double z : {-geometry.grid.middle(2), geometry.grid.middle(2)}) {
        corner.z = z;
        const double depth = view.depth.at(corner);
        const auto step = [&](const VoxelPlane& plane) {
          return (plane.slope.z - plane.at(corner) / depth * view.depth.slope.z) / depth;
        };
        steps.rows_low = std::min(steps.rows_low, step(view.row));
        steps.rows_high = std::max(steps.rows_high, step(view.row));
        steps.columns = std::max(steps.columns, std::abs(step(view.column)));
        steps.bend = std::max(steps.bend, std::abs(step(view.row) * view.depth.slope.z / depth) * kRun * kRun / 4);
      }
    }
    steps.rows_on_axis += view.row.slope.z / static_cast<double>(geometry.view_count());
  }
  if (geometry.outline.empty()) steps.rows_low = steps.rows_high = steps.rows_on_axis;
  steps.rows_on_axis = std::clamp(steps.rows_on_axis, steps.rows_low, steps.rows_high);
  return steps;
}

/// Channels that fall on whole rows need no interpolation.
double distance_from_rows(double anchor, double rows_per_voxel) {
  double sum = 0;
  for (int k = 0; k < 4; ++k) sum += std::pow(std::remainder((k - anchor) * rows_per_voxel, 1.0), 2);
  return sum;
}

using Taps = std::array<double, kPackTaps>;

/// White noise's variance after the taps and the texture unit's linear filter, over its variance after the latter.
double noise_gain(const Taps& taps) {
  double gain = taps[0] * taps[0];
  for (int i = 1; i < kPackTaps; ++i) gain += taps[i] * (taps[i] + taps[i - 1] / 2);
  return gain;
}

/// Lanczos-3 at `fraction` past tap 3, sharpened until it keeps the noise of an unshifted row. Without that, channels
/// that fall between rows are smoother than the others, and the volume bands with z mod 4.
Taps shift_taps(double fraction) {
  Taps lanczos{};
  double sum = 0;
  for (int i = 1; i + 1 < kPackTaps; ++i) {
    lanczos[i] = sinc(i - 3 - fraction) * sinc((i - 3 - fraction) / 3);
    sum += lanczos[i];
  }
  const auto at = [&](int i) { return i < 0 || i >= kPackTaps ? 0 : lanczos[i] / sum; };
  Taps taps{};
  double low = 0;
  double high = 0.25;  // more than any fraction needs
  constexpr int kBisections = 40;
  for (int round = 0; round < kBisections; ++round) {
    const double amount = (low + high) / 2;
    for (int i = 0; i < kPackTaps; ++i) taps[i] = at(i) + amount * (2 * at(i) - at(i - 1) - at(i + 1));
    if (noise_gain(taps) < 1) {
      low = amount;
    } else {
      high = amount;
    }
  }
  return taps;
}

void fill_taps(Packing& packing, double first_step, double spacing) {
  for (int level = 0; level < packing.levels.count; ++level) {
    for (int k = 0; k < 4; ++k) {
      const double shift = std::clamp((k - double{packing.anchor}) * (first_step + level * spacing), -1e3, 1e3);
      const Taps taps = shift_taps(shift - std::floor(shift));
      const int first = static_cast<int>(std::floor(shift)) - 3;
      std::copy(taps.begin(), taps.end(), packing.taps.weights[level][k].begin());
      packing.taps.first[level][k] = first;
      packing.reach = std::max({packing.reach, -first, first + kPackTaps - 1});
    }
  }
}

/// Whether slices stay at fixed places between rows. The four channels' differences then cannot even out.
bool slices_stay_between_rows(const Packing& packing, const Steps& steps, double slices) {
  const double step = std::abs(steps.rows_on_axis);
  if (distance_from_rows(packing.anchor, step) <= kOnRows) return false;
  const bool places_repeat = std::abs(std::remainder(4 * step, 1.0)) * slices / 4 < 1;
  const double sweep = (steps.rows_high - steps.rows_low) * slices / 2;
  return packing.levels.count <= 2 || (places_repeat && sweep < kEvenSweep);
}

std::string inaccuracy_of(const Packing& packing, const Steps& steps, double slices, double row_error,
                          double column_error) {
  const double step = std::abs(steps.rows_on_axis);
  if (step < kFewestRows || step > kMostRows) {
    return fmt::format("a voxel spans {:.2g} detector rows, outside {} to {}", step, kFewestRows, kMostRows);
  }
  if (column_error > kTolerance) return "the detector is rolled or tilted too far";
  if (row_error > kRounding * kTolerance) return fmt::format("the cone needs more than {} depth levels", kMaxLevels);
  if (slices_stay_between_rows(packing, steps, slices)) {
    return "the rays are nearly parallel, and slices fall between detector rows";
  }
  return {};
}

bool is_faster(const SystemGeometry& geometry, const Packing& packing, double rows_per_voxel) {
  const auto slices = static_cast<double>(round_up(geometry.grid.size[2], kRun));
  const double rows = std::min(static_cast<double>(geometry.rows), slices * rows_per_voxel) + 2 * packing.reach;
  const double packing_cost =
      kPackingFetches * rows * static_cast<double>(geometry.columns) * (packing.levels.count - 1);
  return packing_cost < kSavedFetches * slices * static_cast<double>(geometry.grid.slice_voxels());
}

}  // namespace

Packing plan_packing(const SystemGeometry& geometry) {
  if (geometry.is_helical()) return {.inaccuracy = "a helix weights each voxel on its own", .usable = false};
  const Steps steps = measure_steps(geometry);
  const double center = steps.rows_on_axis;
  Packing packing;
  packing.anchor = distance_from_rows(1, center) < distance_from_rows(1.5, center) - 1e-6 ? 1.0F : 1.5F;
  const double lever = 3 - packing.anchor;

  // One level lies exactly on the axis, where depth does not vary and an error would not average out.
  const double voxel_rows = std::clamp(std::abs(center), kLeastScale, kMostScale);
  double spacing = 2 * kTolerance * voxel_rows / lever;
  const auto levels_to = [&](double end) { return std::ceil(std::abs(end - center) / spacing - 0.5); };
  while (levels_to(steps.rows_low) + levels_to(steps.rows_high) >= kMaxLevels) spacing *= kSpread;
  const double first_step = center - levels_to(steps.rows_low) * spacing;
  packing.levels = {.count = static_cast<int>(levels_to(steps.rows_low) + levels_to(steps.rows_high)) + 1,
                    .per_step = static_cast<float>(1 / spacing),
                    .at_zero = static_cast<float>(0.5 - first_step / spacing)};
  fill_taps(packing, first_step, spacing);

  const double row_error = lever * spacing / 2;
  const double column_error = lever * steps.columns + steps.bend;
  const auto slices = static_cast<double>(geometry.grid.size[2]);
  packing.inaccuracy = inaccuracy_of(packing, steps, slices, row_error / voxel_rows, column_error);
  if (geometry.rows < kPackTaps && packing.levels.count > 1)
    packing.inaccuracy = "the detector has so few rows that each sample mixes in its edge";
  packing.usable = packing.reach <= kMaxPackReach && std::max(row_error, column_error) < kUnusable;
  packing.faster = is_faster(geometry, packing, std::abs(center));
  return packing;
}

}  // namespace tomonest
