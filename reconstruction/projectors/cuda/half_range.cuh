#pragma once

#include <cuda_runtime.h>

#include <cmath>

// Views are scaled as a whole to suit half floats. One that is still too large gets a scale of its own.
namespace tomonest::cuda {

/// Values below 2^12 are stored as they are. Half floats end at 2^16, and taps and gains enlarge by less than 2^4.
inline constexpr int kHalfExponent = 12;

/// Raises `peak`, the bits of a float, to the size of `value`, if that is at least `least`.
__device__ inline void note_peak(float value, float least, unsigned* peak) {
  const unsigned bits = __float_as_uint(fabsf(value));
  if (bits >= __float_as_uint(least) && bits > *static_cast<volatile unsigned*>(peak)) atomicMax(peak, bits);
}

/// The power of two by which a view with this peak must be made smaller.
__device__ inline int excess_of(unsigned peak) {
  constexpr int kBias = 127;
  return max(static_cast<int>(peak >> 23) - kBias + 1 - kHalfExponent, 0);
}

}  // namespace tomonest::cuda
