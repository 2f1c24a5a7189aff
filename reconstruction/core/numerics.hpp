#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// Catmull and Rom's weights for the four pixels around a place that lies `share` of the way from the second to the
/// third.
TOMONEST_HOST_DEVICE inline std::array<float, 4> cubic_weights(float share) {
  const float rest = 1 - share;
  return {-0.5F * share * rest * rest, rest * (1 + share * (1 - 1.5F * share)), share * (1 + rest * (1 - 1.5F * rest)),
          -0.5F * share * share * rest};
}

/// The weight of linear interpolation at a distance.
TOMONEST_HOST_DEVICE inline float tent(float distance) {
#ifdef __CUDA_ARCH__
  return __saturatef(1 - fabsf(distance));
#else
  return std::max(1 - fabsf(distance), 0.0F);
#endif
}

/// Within one unit in the last place.
TOMONEST_HOST_DEVICE inline float reciprocal(float value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
#else
  return 1 / value;
#endif
}

/// The least even length, from `least` up, that FFT libraries are fast at.
inline Index fft_length(Index least) {
  for (Index power = 8;; power *= 2) {
    for (const Index length : {power, power / 4 * 5, power / 2 * 3}) {
      if (length >= least) return length;
    }
  }
}

}  // namespace tomonest
