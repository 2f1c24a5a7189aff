#pragma once

#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/projectors/strips/plan.hpp"
#include "reconstruction/projectors/strips/resample.hpp"

namespace tomonest::strips {

/// Turns batches of views, in a texture, into upright views in half floats. It owns those, on the current GPU.
class FirstPass {
 public:
  /// `plan` must outlive it. A batch has at most `views` windows of `rows`, whose values are `scale` times too large.
  FirstPass(const Plan& plan, Index views, Index rows, float scale, cudaStream_t stream);

  static Memory memory(const Plan& plan, Index views, Index rows);

  void rescale(float scale) { scale_ = scale; }

  /// Queues the pass, and points `task` from its texture to the result. `views` starts at an even number.
  void run(Range views, const Footprint& footprint, cuda::KernelTask& task);

 private:
  const Plan& plan_;
  cudaStream_t stream_;
  cuda::DeviceArray<std::byte> texels_;
  cuda::Tables tables_;
  cuda::StagedTable<ViewToResample> views_;
  cuda::StagedTable<cuda::ViewMatrix> matrices_;
  Resampling resampling_;
  /// Powers of two that no view's weight, and no voxel's 1 / depth^2, is above.
  double most_weight_ = 0;
  double most_falloff_ = 1;
  float scale_;
};

}  // namespace tomonest::strips
