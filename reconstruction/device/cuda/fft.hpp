#pragma once

#include <cufft.h>

#include "reconstruction/core/index.hpp"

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
  friend class ImageFftPlan;
  FftPlan(int width, int height, int count, cufftType type, cudaStream_t stream);
  /// It destroys the plan if it throws.
  void run_on(cudaStream_t stream) const;

  cufftHandle handle_ = 0;
};

/// Transforms `count` real images of `width` x `height` to their spectra of `width / 2 + 1` x `height`, and back.
class ImageFftPlan {
 public:
  ImageFftPlan(int width, int height, int count, cudaStream_t stream);

  void forward(float* images, float2* spectra) const;
  /// It spoils the spectra.
  void inverse(float2* spectra, float* images) const;

 private:
  FftPlan forward_, inverse_;
};

}  // namespace tomonest::cuda
