#pragma once

#include <array>
#include <string>

#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest {

inline constexpr int kMaxLevels = 16;
inline constexpr int kPackTaps = 8;
/// The farthest that a texel's taps may reach, in rows.
inline constexpr int kMaxPackReach = 24;
/// Rows that a packed sample reads beyond the row that it falls in: half the taps, the texture unit's pair, and slack.
inline constexpr Index kPackedMargin = kPackTaps / 2 + 3;

/// Picks the depth level from the rows between z-neighbours.
struct LevelScale {
  int count = 1;
  float per_step = 0;
  float at_zero = 0;

  TOMONEST_HOST_DEVICE int level(float rows_per_voxel) const {
    const int level = static_cast<int>(fmaf(rows_per_voxel, per_step, at_zero));
    return level < 0 ? 0 : level < count ? level : count - 1;
  }
};

/// Channel k of the texel at row v is the sum over i of weights[level][k][i] * view(v + first[level][k] + i).
struct PackTaps {
  std::array<std::array<std::array<float, kPackTaps>, 4>, kMaxLevels> weights{};
  std::array<std::array<int, 4>, kMaxLevels> first{};
};

/// How views are stored so that one texture fetch serves four z-neighbours. See docs/sampling.md.
struct Packing {
  LevelScale levels;
  /// Which of the four slices, 0 to 3, lies on the texel's own ray.
  float anchor = 1;
  PackTaps taps;
  /// Rows added above and below the detector, for texels whose anchor is off it and whose slices are not.
  int reach = 0;
  /// Why packing would be less accurate than `bilinear`; empty if it is not.
  std::string inaccuracy;
  /// False if samples would land so far from their place that the volume would be wrong.
  bool usable = true;
  bool faster = true;

  /// Why `auto` should not take it; empty if it should.
  std::string objection() const {
    if (!inaccuracy.empty()) return "packed would be less accurate: " + inaccuracy;
    return faster ? "" : "packed would be slower for a volume this small";
  }
};

/// It depends on the whole scan and the whole grid, never on a slab.
Packing plan_packing(const SystemGeometry& geometry);

}  // namespace tomonest
