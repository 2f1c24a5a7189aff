#pragma once

namespace tomonest::cuda {

/// Within one unit in the last place.
__device__ inline float reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

}  // namespace tomonest::cuda
