#pragma once

#include <array>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// Catmull and Rom's weights for the four pixels around a place that lies `share` of the way from the second to the
/// third.
TOMONEST_HOST_DEVICE inline std::array<float, 4> cubic_weights(float share) {
  const float rest = 1 - share;
  return {-0.5F * share * rest * rest, rest * (1 + share * (1 - 1.5F * share)), share * (1 + rest * (1 - 1.5F * rest)),
          -0.5F * share * share * rest};
}

}  // namespace tomonest
