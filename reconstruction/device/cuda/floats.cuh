#pragma once

#include "reconstruction/core/reciprocal.hpp"

namespace tomonest::cuda {

/// A float of this size keeps only whole numbers. Its low bits count those added to it, of either sign, up to 2^22.
inline constexpr float kWhole = 0x1.8p23F;
inline constexpr int kWholeBits = 0x4b400000;

}  // namespace tomonest::cuda
