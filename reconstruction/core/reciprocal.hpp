#pragma once

#include "reconstruction/core/index.hpp"

namespace tomonest {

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

}  // namespace tomonest
