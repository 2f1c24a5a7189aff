#pragma once

#include <cufft.h>

#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest::cuda {

/// cuFFT is loaded on first use, so that a CUDA build starts on a machine without it. Throws if it is not there.
void require_cufft();

/// Transforms `count` arrays of one shape in each call. `sides` start with the slowest. The spectrum of a real array
/// has only `width / 2 + 1` columns.
class FftPlan {
 public:
  FftPlan(std::vector<int> sides, Index count, cufftType type, cudaStream_t stream);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  /// `direction` is CUFFT_FORWARD or CUFFT_INVERSE. A transform to real numbers spoils `in`.
  void transform(void* in, void* out, int direction) const;

 private:
  cufftHandle handle_ = 0;
};

}  // namespace tomonest::cuda
