#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>

#include "reconstruction/device/descent_operations.hpp"
#include "reconstruction/device/rows.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

// The solvers' arithmetic on single floats, as both back ends run it.
namespace tomonest {

/// The weight of a ray with this line integral: 1 up to `trusted`, and from there on the share of the photons that are
/// left. NaN marks a pixel that had no usable value.
TOMONEST_HOST_DEVICE inline float weight_of(float measured, float trusted) {
  if (std::isnan(measured)) return 0;
  return measured > trusted ? expf(trusted - measured) : 1;
}

struct Fill {
  static constexpr Accesses kAccesses{Access::write};
  float value = 0;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const { row.of[0][x] = value; }
};

/// Sets the floats within a box to zero, or those `around` it.
struct Clear {
  static constexpr Accesses kAccesses{Access::update};
  Box box;
  bool around = false;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    if ((box.x.contains(x) && box.y.contains(row.y) && box.z.contains(row.z)) != around) row.of[0][x] = 0;
  }
};

/// (to, from): copies, within the limits. It is zero outside the mask.
struct Copy {
  static constexpr Accesses kAccesses{Access::write, Access::read};
  VoxelLimits limits;
  VoxelMask mask;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    row.of[0][x] = mask.contains(x, row.y) ? limits.applied(row.of[1][x]) : 0;
    row.peak = std::max(row.peak, fabsf(row.of[0][x]));
  }
};

/// Columns that are joined in groups. Those that fill no group are left out.
struct JoinedColumns {
  int group = 1;
  /// Before they are joined.
  int columns = 0;

  TOMONEST_HOST_DEVICE int count() const { return columns / group; }
  /// The value at a column, from a row of joined ones.
  TOMONEST_HOST_DEVICE float interpolate(const float* joined, int column) const {
    const float place = std::max((static_cast<float>(column) + 0.5F) / static_cast<float>(group) - 0.5F, 0.0F);
    const int left = std::min(static_cast<int>(place), count() - 1);
    return fmaf(place - static_cast<float>(left), joined[std::min(left + 1, count() - 1)] - joined[left], joined[left]);
  }
};

/// (to, from): the mean of each group of columns. It is NaN if one of them is.
struct Join {
  static constexpr Accesses kAccesses{Access::write, Access::read};
  JoinedColumns joined;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    float sum = 0;
    for (int i = x * joined.group; i < (x + 1) * joined.group; ++i) sum += row.of[1][i];
    row.of[0][x] = sum / static_cast<float>(joined.group);
  }
};

/// Sums the values' squares.
struct Measure {
  static constexpr Accesses kAccesses{Access::read};

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const float value = row.of[0][x];
    row.peak = std::max(row.peak, fabsf(value));
    row.sum += static_cast<double>(value) * value;
  }
};

/// (to, from): to = keep * to + add * from. It sums the result's squares.
struct Combine {
  static constexpr Accesses kAccesses{Access::update, Access::read};
  float keep = 1, add = 1;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const float value = fmaf(keep, row.of[0][x], add * row.of[1][x]);
    row.of[0][x] = value;
    row.sum += static_cast<double>(value) * value;
  }
};

/// (out, projected, measured, lengths, surroundings, weights): out = w (projected - share * (measured - surroundings)),
/// and it sums w (...)^2. `out` may be `projected`. The weight w is `weight_of` the ray, times the user's, over its
/// length. The last three operands may be absent, and the surroundings have `joined` columns.
struct Weigh {
  static constexpr Accesses kAccesses{Access::write, Access::read, Access::read,
                                      Access::read,  Access::read, Access::read};
  float trusted = INFINITY;
  float share = 0;
  JoinedColumns joined;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const float measured = row.of[2][x];
    float weight = weight_of(measured, trusted);
    if (row.of[5] != nullptr) weight *= std::max(row.of[5][x], 0.0F);
    if (row.of[3] != nullptr) weight = row.of[3][x] > 0 ? weight / row.of[3][x] : 0;
    const float own = row.of[4] != nullptr ? measured - joined.interpolate(row.of[4], x) : measured;
    const float misfit = weight > 0 ? fmaf(-share, own, row.of[1][x]) : 0;
    row.of[0][x] = weight * misfit;
    row.peak = std::max(row.peak, fabsf(weight * misfit));
    row.sum += static_cast<double>(weight * misfit) * misfit;
  }
};

/// (x, g, d): x = x - g / (d + stiffness), within the limits. It sums NaN if a result is not finite.
struct Relax {
  static constexpr Accesses kAccesses{Access::update, Access::read, Access::read};
  float stiffness = 0;
  VoxelLimits limits;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const float curvature = std::max(row.of[2][x], 0.0F) + stiffness;
    const float free = curvature > 0 ? row.of[0][x] - row.of[1][x] / curvature : row.of[0][x];
    row.of[0][x] = limits.applied(free);
    row.peak = std::max(row.peak, fabsf(row.of[0][x]));
    row.sum += 0 * free;
  }
};

using Operation = std::variant<Fill, Clear, Copy, Join, Measure, Combine, Weigh, Relax, AddCurvature, KeepMet,
                               Extrapolate, MeasurePull, Descend, MarkSupport, Confine, VoteForAir, SumShortRays>;

}  // namespace tomonest
