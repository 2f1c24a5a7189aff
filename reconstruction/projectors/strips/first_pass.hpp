#pragma once

#include "reconstruction/core/views.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/strips/plan.hpp"
#include "reconstruction/projectors/strips/resample.hpp"

namespace tomonest::strips {

/// Turns batches of views, in a texture, into upright views in half floats. It owns those, on the current GPU.
class FirstPass {
 public:
  /// `plan` must outlive it.
  FirstPass(const Plan& plan, const Capacity& capacity, cudaStream_t stream);

  static Memory memory(const Plan& plan, const Capacity& capacity);

  /// Before a batch for `slices` is put into its texture. The views start at an even number.
  void begin(const Windows& windows, Range slices);
  const Resampling& resampling() const { return resampling_; }

  /// Queues the pass over the texture of `batch`, whose values are `scale` times too large, and returns the task that
  /// reads the result. `peaks` is as in UprightViews.
  StripTask run(const cuda::TextureTask& batch, const unsigned* peaks, double scale);

 private:
  const Plan& plan_;
  cudaStream_t stream_;
  cuda::DeviceArray<std::byte> texels_;
  cuda::Tables tables_;
  cuda::StagedTable<ViewToResample> views_;
  cuda::StagedTable<cuda::ViewMatrix> matrices_;
  Resampling resampling_;
  /// Of the batch that was begun, and the row at which each of its upright views starts.
  UprightViews upright_{};
  std::vector<int> first_rows_;
  /// Powers of two that no view's weight, and no voxel's 1 / depth^2, is above.
  double most_weight_ = 0;
  double most_falloff_ = 1;
};

}  // namespace tomonest::strips
