#pragma once

#include <cufft.h>

#include "reconstruction/index.hpp"

namespace tomonest::cuda {

/// cuFFT is loaded on first use, so that a CUDA build starts on a machine without it. Throws if it is not there.
void require_cufft();

/// Transforms `rows` complex rows of `length` in place.
class FftPlan {
 public:
  FftPlan(Index length, Index rows, cudaStream_t stream);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  /// `direction` is CUFFT_FORWARD or CUFFT_INVERSE.
  void transform(float2* rows, int direction) const;

 private:
  cufftHandle handle_ = 0;
};

}  // namespace tomonest::cuda
