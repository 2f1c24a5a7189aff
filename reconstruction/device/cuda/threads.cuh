#pragma once

namespace tomonest::cuda {

inline constexpr unsigned kWholeWarp = ~0U;

/// The threads that a multiprocessor holds on all GPUs of the generation that is being compiled for.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
inline constexpr int kResidentThreads = 1536;
#else
inline constexpr int kResidentThreads = 1024;
#endif

}  // namespace tomonest::cuda
