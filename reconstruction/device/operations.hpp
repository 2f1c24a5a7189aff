#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>

#include "reconstruction/core/exact_sum.hpp"
#include "reconstruction/core/store.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

// The solvers' arithmetic on single floats, as both back ends run it.
namespace tomonest {

inline constexpr int kMostOperands = 4;

/// What an operation does with an operand. Only the first may be read with its `neighbours`.
enum class Access { none, read, neighbours, write, update };
using Accesses = std::array<Access, kMostOperands>;

/// The same box of each operand, on one device.
struct Block {
  Box box;
  std::array<Layers, kMostOperands> operands;
};

/// One row of a block, and what an operation adds up along it.
struct Row {
  std::array<float*, kMostOperands> of;
  int y = 0, z = 0;
  /// Of the first operand.
  Index layer_step = 0;
  double sum = 0;
  /// The largest size of what was measured, or written for a projector to read.
  float peak = 0;

  TOMONEST_HOST_DEVICE Row(const Block& block, Index number)
      : y(static_cast<int>(block.box.y.begin + number % block.box.y.size())),
        z(static_cast<int>(block.box.z.begin + number / block.box.y.size())),
        layer_step(block.operands[0].step) {
    for (int i = 0; i < kMostOperands; ++i) {
      const Layers& layers = block.operands[i];
      const Index offset = (z - block.box.z.begin) * layers.step + (y - block.box.y.begin) * block.box.x.size();
      of[i] = layers.first != nullptr ? layers.first + offset : nullptr;
    }
  }
};

/// Over rows. A row is always summed whole, so the totals do not depend on how an array is cut up.
struct Totals {
  ExactSum sum;
  float peak = 0;

  void merge(const Totals& other) {
    sum.merge(other.sum);
    peak = std::fmax(peak, other.peak);
  }
};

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

/// (to, from, support): to = max(from, least). It is zero outside the mask, and where a given support is not positive.
struct Copy {
  static constexpr Accesses kAccesses{Access::write, Access::read, Access::read};
  float least = -INFINITY;
  VoxelMask mask;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const float value = row.of[1][x] < least ? least : row.of[1][x];
    const bool kept = mask.contains(x, row.y) && (row.of[2] == nullptr || row.of[2][x] > 0);
    row.of[0][x] = kept ? value : 0;
    row.peak = std::max(row.peak, fabsf(row.of[0][x]));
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

/// (out, projected, measured, lengths): out = w (projected - share * measured), and it sums w (...)^2. `out` may be
/// `projected`. The weight w is `weight_of` the ray, over its length if lengths are given.
struct Weigh {
  static constexpr Accesses kAccesses{Access::write, Access::read, Access::read, Access::read};
  float trusted = INFINITY;
  float share = 0;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    const float measured = row.of[2][x];
    float weight = weight_of(measured, trusted);
    if (row.of[3] != nullptr) weight = row.of[3][x] > 0 ? weight / row.of[3][x] : 0;
    const float misfit = weight > 0 ? fmaf(-share, measured, row.of[1][x]) : 0;
    row.of[0][x] = weight * misfit;
    row.peak = std::max(row.peak, fabsf(weight * misfit));
    row.sum += static_cast<double>(weight * misfit) * misfit;
  }
};

/// (z, g, d, x): one step down the cost from z, with g the gradient of the data's term and d its curvature. It leaves
/// the step's end in x, and the next z in g. It sums Huber's penalty at z, or NaN if a result is not finite.
/// Outside the mask it touches nothing, so z, g and x must be zero there.
struct Descend {
  static constexpr Accesses kAccesses{Access::neighbours, Access::update, Access::read, Access::update};
  std::array<int, 3> size{};
  VoxelMask mask;
  /// Multiplies g.
  float gain = 1;
  /// The penalty's weight, the difference at which it turns from square to linear, and its curvature.
  float beta = 0, delta = 0, stiffness = 0;
  float momentum = 0;
  float least = -INFINITY;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    if (!mask.contains(x, row.y)) return;
    const float* at = row.of[0] + x;
    const float here = *at;
    const float gradient = row.of[1][x];
    const float curvature = std::max(row.of[2][x], 0.0F) + stiffness;
    const float before = row.of[3][x];
    float slope = 0;
    float penalty = 0;
    const auto compare = [&](bool exists, Index offset) {
      const float difference = here - at[exists ? offset : 0];
      const float clamped = std::min(std::max(difference, -delta), delta);
      slope += clamped;
      penalty = fmaf(clamped, fmaf(-0.5F, clamped, difference), penalty);
    };
    compare(x > 0, -1);
    compare(x + 1 < size[0], 1);
    compare(row.y > 0, -size[0]);
    compare(row.y + 1 < size[1], size[0]);
    compare(row.z > 0, -row.layer_step);
    compare(row.z + 1 < size[2], row.layer_step);
    const float free = curvature > 0 ? here - fmaf(gain, gradient, beta * slope) / curvature : here;
    const float next = free < least ? least : free;
    const float ahead = fmaf(momentum, next - before, next);
    row.of[1][x] = ahead;
    row.of[3][x] = next;
    row.peak = std::max(row.peak, fabsf(ahead));
    // Each pair of neighbours is met twice. Zero times a value that is not finite is NaN.
    row.sum += fmaf(0, free, 0.5F * penalty);
  }
};

using Operation = std::variant<Fill, Copy, Measure, Combine, Weigh, Descend>;

}  // namespace tomonest
