#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "reconstruction/device/rows.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

// The arithmetic of a solver's support: the voxels where something may be.
namespace tomonest {

/// A float of its Store has a bit for each of so many voxels along x.
struct Support {
  static constexpr int kVoxels = 32;

  /// A null row allows all.
  static TOMONEST_HOST_DEVICE bool allows(const float* row, int x) {
    return row == nullptr || (std::bit_cast<std::uint32_t>(row[x / unsigned{kVoxels}]) >> x % kVoxels & 1) != 0;
  }
};

/// (values, support): allows the voxels of the mask whose value is below `limit`, and if it `grows`, their neighbours.
/// It sums their count.
struct MarkSupport {
  static constexpr Accesses kAccesses{Access::neighbours, Access::write};
  std::array<int, 3> size{};
  VoxelMask mask;
  float limit = 0;
  bool grows = false;

  TOMONEST_HOST_DEVICE bool allows(const Row& row, int x) const {
    const auto is_free = [&](int dx, int dy, int dz) {
      const std::array at{x + dx, row.y + dy, row.z + dz};
      for (int axis = 0; axis < 3; ++axis) {
        if (at[axis] < 0 || at[axis] >= size[axis]) return false;
      }
      return mask.contains(at[0], at[1]) && row.of[0][at[0] + Index{dy} * size[0] + dz * row.layer_step] < limit;
    };
    if (is_free(0, 0, 0)) return true;
    return grows && mask.contains(x, row.y) &&
           (is_free(-1, 0, 0) || is_free(1, 0, 0) || is_free(0, -1, 0) || is_free(0, 1, 0) || is_free(0, 0, -1) ||
            is_free(0, 0, 1));
  }

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    if (x % Support::kVoxels != 0) return;
    std::uint32_t bits = 0;
    for (int i = 0; i < Support::kVoxels && x + i < size[0]; ++i) {
      if (!allows(row, x + i)) continue;
      bits |= 1U << i;
      row.sum += 1;
    }
    row.of[1][x / Support::kVoxels] = std::bit_cast<float>(bits);
  }
};

/// (x, support): sets the voxels outside the support to zero.
struct Confine {
  static constexpr Accesses kAccesses{Access::update, Access::read};

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    if (!Support::allows(row.of[1], x)) row.of[0][x] = 0;
  }
};

/// (out, measured): a ray's vote that it meets only air. It is 0 unless all within `reach` columns seem to. Otherwise
/// it is 1 at air's level and falls above that, so that many rays together save what is too faint for one to show.
struct VoteForAir {
  static constexpr Accesses kAccesses{Access::write, Access::read};
  static constexpr float kLargest = 5;
  int columns = 0, reach = 0;
  /// A line integral of air, and its standard deviation, which is not 0.
  float level = 0, noise = 1;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const auto excess = [&](int column) { return (row.of[1][column] - level) / noise; };
    const int first = std::max(x - reach, 0);
    const int last = std::min(x + reach, columns - 1);
    float sum = 0;
    for (int i = first; i <= last; ++i) sum += excess(i) <= 4 ? excess(i) : INFINITY;
    const bool is_air = sum <= sqrtf(static_cast<float>(last - first + 1));
    row.of[0][x] = is_air ? std::min(1 - 1.5F * excess(x), float{kLargest}) : 0;
  }
};

/// (lengths, measured): sums the squares of the line integrals above `least` whose length is under `longest`.
struct SumShortRays {
  static constexpr Accesses kAccesses{Access::read, Access::read};
  float least = 0, longest = INFINITY;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const float measured = row.of[1][x];
    if (measured > least && row.of[0][x] < longest) row.sum += static_cast<double>(measured) * measured;
  }
};

}  // namespace tomonest
