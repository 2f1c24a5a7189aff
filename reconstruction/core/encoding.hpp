#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "reconstruction/core/pixel_type.hpp"

namespace tomonest {

/// Halves go to the even neighbour. It is right up to 2^51, and unlike a call of nearbyint it vectorises.
TOMONEST_HOST_DEVICE inline double nearest_whole(double value) {
  constexpr double kNoFraction = 0x1.8p52;
  return value + kNoFraction - kNoFraction;
}

/// How voxels are stored: as voxel * gain + offset, rounded and clipped to `type`. Host and device agree to the bit.
struct Encoding {
  PixelType type = PixelType::float32;
  double gain = 1;
  double offset = 0;

  /// Adds 1 to `clipped` if the voxel does not fit.
  template <class Stored>
  TOMONEST_HOST_DEVICE Stored encode(float voxel, int& clipped) const {
#ifdef __CUDA_ARCH__
    double wanted = __dmul_rn(voxel, gain) + offset;
#else
    double wanted = voxel * gain + offset;
#endif
    if constexpr (std::is_integral_v<Stored>) wanted = nearest_whole(wanted);
    constexpr auto kLeast = static_cast<double>(std::numeric_limits<Stored>::lowest());
    constexpr auto kMost = static_cast<double>(std::numeric_limits<Stored>::max());
    const double raised = wanted < kLeast ? kLeast : wanted;
    const double held = raised > kMost ? kMost : raised;
    clipped += held != wanted ? 1 : 0;
    return static_cast<Stored>(held);
  }

  /// On the host, for under 2^31 voxels. Returns how many were clipped.
  Index encode(const float* voxels, Index count, void* out) const {
    return visit_type(type, [&, own = *this](auto zero) {
      using Stored = decltype(zero);
      int clipped = 0;
      for (Index i = 0; i < count; ++i) static_cast<Stored*>(out)[i] = own.encode<Stored>(voxels[i], clipped);
      return clipped;
    });
  }
};

}  // namespace tomonest
