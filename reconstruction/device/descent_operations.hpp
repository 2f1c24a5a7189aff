#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "reconstruction/core/numerics.hpp"
#include "reconstruction/device/rows.hpp"
#include "reconstruction/device/support_operations.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

// The arithmetic of the regularised solver's steps, on a state that is packed into few bits.
namespace tomonest {

/// The values that a voxel may have.
struct VoxelLimits {
  float least = -INFINITY, most = INFINITY;

  /// NaN stays NaN.
  TOMONEST_HOST_DEVICE float applied(float value) const { return value < least ? least : value > most ? most : value; }
};

/// Four neighbours along x, which a GPU loads in one instruction. The solver's rows hold a whole number of them.
template <class Value>
struct alignas(4 * sizeof(Value)) Quad {
  static constexpr int kSize = 4;
  Value of[kSize];

  static TOMONEST_HOST_DEVICE Quad& at(float* row, int x) { return reinterpret_cast<Quad*>(row)[x / unsigned{kSize}]; }
};

/// A voxel's last change keeps the upper 16 bits of a float, so a float of its Store holds two voxels. Only the
/// momentum is made of it, which may be a little off.
struct Change {
  static constexpr Index kVoxels = 2;
  std::uint16_t upper;

  static TOMONEST_HOST_DEVICE Change of(float value) {
    return {static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(value) + 0x8000) >> 16)};
  }
  TOMONEST_HOST_DEVICE float value() const { return std::bit_cast<float>(std::uint32_t{upper} << 16); }
};

/// The curvature is smooth, so neighbours along x share a bound on it. Its lowest bits tell which of them a ray has
/// met.
struct Curvature {
  static constexpr int kVoxels = 8;
  static constexpr std::uint32_t kMet = (1 << kVoxels) - 1;

  static TOMONEST_HOST_DEVICE float bound(float packed) {
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(packed) & ~kMet);
  }
  static TOMONEST_HOST_DEVICE std::uint32_t met(float packed) { return std::bit_cast<std::uint32_t>(packed) & kMet; }
};

/// (curvature, more): adds that of each voxel in some more views. Its peak is the largest bound.
struct AddCurvature {
  static constexpr Accesses kAccesses{Access::update, Access::read};
  /// The voxels in a row.
  int width = 0;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    std::uint32_t met = Curvature::met(row.of[0][x]);
    float most = 0;
    for (int i = 0; i < Curvature::kVoxels; ++i) {
      const float more = x * Curvature::kVoxels + i < width ? row.of[1][x * Curvature::kVoxels + i] : 0;
      most = std::max(most, more);
      met |= more > 0 ? 1U << i : 0;
    }
    const float bound = Curvature::bound(Curvature::bound(row.of[0][x]) + most);
    row.of[0][x] = std::bit_cast<float>(std::bit_cast<std::uint32_t>(bound) | met);
    row.peak = std::max(row.peak, bound);
  }
};

/// (x, curvature): sets the voxels that no ray has met to zero.
struct KeepMet {
  static constexpr Accesses kAccesses{Access::update, Access::read};

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    if ((Curvature::met(row.of[1][x / Curvature::kVoxels]) >> x % Curvature::kVoxels & 1) == 0) row.of[0][x] = 0;
  }
};

/// (x, change): x becomes z, the point ahead: x + momentum * change.
struct Extrapolate {
  static constexpr Accesses kAccesses{Access::update, Access::read};
  static constexpr int kPlaces = Quad<float>::kSize;
  float momentum = 0;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    Quad<float> voxels = Quad<float>::at(row.of[0], x);
    const Quad<Change> changes = Quad<Change>::at(row.of[1], x);
    for (int i = 0; i < kPlaces; ++i) {
      voxels.of[i] = fmaf(momentum, changes.of[i].value(), voxels.of[i]);
      row.peak = std::max(row.peak, fabsf(voxels.of[i]));
    }
    Quad<float>::at(row.of[0], x) = voxels;
  }
};

/// The slope of Huber's function.
TOMONEST_HOST_DEVICE inline float huber_slope(float difference, float delta) {
#ifdef __CUDA_ARCH__
  return fminf(fmaxf(difference, -delta), delta);
#else
  return std::min(std::max(difference, -delta), delta);
#endif
}

/// (x): over the blocks of a slice that lie in the object, it sums the square of the penalty's slope, added up over
/// each block and in units of delta. Or it `counts` those blocks.
struct MeasurePull {
  static constexpr Accesses kAccesses{Access::neighbours};
  static constexpr int kSide = 3;
  std::array<int, 3> size{};
  float delta = 0;
  /// A block's mean is at least so large in the object.
  float least_mean = 0;
  bool counts = false;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    if (x % kSide != 1 || row.y % kSide != 1 || x + kSide >= size[0] || row.y + kSide >= size[1]) return;
    const Index down = row.z > 0 ? -row.layer_step : 0;
    const Index up = row.z + 1 < size[2] ? row.layer_step : 0;
    float sum = 0;
    float slope = 0;
    for (int i = 0; i < kSide * kSide; ++i) {
      const float* at = row.of[0] + x + Index{i / kSide} * size[0] + i % kSide;
      sum += *at;
      if (counts) continue;
      for (const Index offset : std::array<Index, 6>{-1, 1, -size[0], size[0], down, up})
        slope += huber_slope(*at - at[offset], delta);
    }
    if (fabsf(sum) > kSide * kSide * least_mean) row.sum += counts ? 1 : (slope / delta) * (slope / delta);
  }
};

/// (z, g, change, curvature, support): one step down the cost from z, with g the gradient of the data's term. It leaves
/// the next z in g. It sums Huber's penalty at z, or NaN if a result is not finite. Outside the mask, z and g must be
/// zero, and stay so. So does z outside the support, which may be absent.
struct Descend {
  static constexpr Accesses kAccesses{Access::neighbours, Access::update, Access::update, Access::read, Access::read};
  static constexpr int kPlaces = Quad<float>::kSize;
  std::array<int, 3> size{};
  VoxelMask mask;
  /// Multiplies g.
  float gain = 1;
  /// The penalty's weight, the difference at which it turns from square to linear, and its curvature.
  float beta = 0, delta = 0, stiffness = 0;
  /// That with which z was made, and that for the next z.
  float last_momentum = 0, momentum = 0;
  VoxelLimits limits;

  TOMONEST_HOST_DEVICE void operator()(Row& row, int x) const {
    bool inside[kPlaces];
    for (int i = 0; i < kPlaces; ++i) inside[i] = mask.contains(x + i, row.y);
    if (!(inside[0] || inside[1] || inside[2] || inside[3])) return;
    for (int i = 0; i < kPlaces; ++i) inside[i] = inside[i] && Support::allows(row.of[4], x + i);
    // A voxel stands in for a neighbour that it lacks.
    float* own = row.of[0];
    const Quad<float> here = Quad<float>::at(own, x);
    const Quad<float> beside[4] = {Quad<float>::at(row.y > 0 ? own - size[0] : own, x),
                                   Quad<float>::at(row.y + 1 < size[1] ? own + size[0] : own, x),
                                   Quad<float>::at(row.z > 0 ? own - row.layer_step : own, x),
                                   Quad<float>::at(row.z + 1 < size[2] ? own + row.layer_step : own, x)};
    const float left = own[std::max(x - 1, 0)];
    const float right = own[std::min(x + kPlaces, size[0] - 1)];
    Quad<float> gradients = Quad<float>::at(row.of[1], x);
    Quad<Change> changes = Quad<Change>::at(row.of[2], x);
    const float curvature = Curvature::bound(row.of[3][x / unsigned{Curvature::kVoxels}]) + stiffness;
    const float step = curvature > 0 ? reciprocal(curvature) : 0;

    float sum = 0;
    for (int i = 0; i < kPlaces; ++i) {
      float slope = 0;
      float penalty = 0;
      const auto compare = [&](float neighbour) {
        const float difference = here.of[i] - neighbour;
        const float clamped = huber_slope(difference, delta);
        slope += clamped;
        penalty = fmaf(clamped, fmaf(-0.5F, clamped, difference), penalty);
      };
      compare(i > 0 ? here.of[i - 1] : left);
      compare(i + 1 < kPlaces ? here.of[i + 1] : right);
      for (const Quad<float>& others : beside) compare(others.of[i]);
      const float free = fmaf(-step, fmaf(gain, gradients.of[i], beta * slope), here.of[i]);
      const float next = inside[i] ? limits.applied(free) : 0;
      changes.of[i] = Change::of(next - fmaf(-last_momentum, changes.of[i].value(), here.of[i]));
      gradients.of[i] = fmaf(momentum, changes.of[i].value(), next);
      row.peak = std::max(row.peak, fabsf(gradients.of[i]));
      // Each pair of neighbours is met twice. Zero times a value that is not finite is NaN.
      sum += inside[i] ? fmaf(0, free, 0.5F * penalty) : 0;
    }
    Quad<float>::at(row.of[1], x) = gradients;
    Quad<Change>::at(row.of[2], x) = changes;
    row.sum += sum;
  }
};

}  // namespace tomonest
