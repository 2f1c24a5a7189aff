#pragma once

#include "reconstruction/core/numerics.hpp"

namespace tomonest::cuda {

inline constexpr unsigned kWholeWarp = ~0U;

/// The threads that a multiprocessor holds on all GPUs of the generation that is being compiled for.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
inline constexpr int kResidentThreads = 1536;
#else
inline constexpr int kResidentThreads = 1024;
#endif

/// A float of this size keeps only whole numbers. Its low bits count those added to it, of either sign, up to 2^22.
inline constexpr float kWhole = 0x1.8p23F;
inline constexpr int kWholeBits = 0x4b400000;

}  // namespace tomonest::cuda
