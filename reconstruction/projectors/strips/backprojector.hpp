#pragma once

#include "reconstruction/projectors/strips/first_pass.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"
#include "reconstruction/projectors/texture/texture_projector.hpp"

namespace tomonest::strips {

/// Back-projects through strips: a first pass stands the views upright, and tensor cores sum them.
class Backprojector : public cuda::TextureProjector {
 public:
  /// `plan` is that of `geometry`.
  Backprojector(const SystemGeometry& geometry, std::shared_ptr<const Plan> plan, const ProjectorNeeds& needs,
                const DeviceInfo& device)
      : TextureProjector(geometry, needs, device, {}), plan_(std::move(plan)) {}

  Limits limits() const override {
    return {.margin = plan_->margin,
            .most_views = kMostBatch,
            .view_step = 2,
            .run = kShapes[plan_->shape].depth(),
            .uses_half_floats = true};
  }

  Memory memory(const Capacity& capacity) const override {
    Memory memory = TextureProjector::memory(capacity);
    memory += FirstPass::memory(*plan_, capacity.views, capacity.rows);
    return memory;
  }

  double seconds(const Capacity& capacity) const override {
    return device_.scaled(plan_->seconds(capacity, device_.multiprocessors, device_.architecture));
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    TextureProjector::allocate(capacity, stream);
    first_pass_.emplace(*plan_, capacity.views, capacity.rows, stream);
  }

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    StripTask task =
        first_pass_->run(batch.windows, fill_textures(batch), peaks_.get(), double{scale_.applied} * scale_.pending);
    if (launch_.writes == Writes::atomic) task.upright.shares = cuda::kTileShares;
    launch(task, slab.slices, voxels);
  }

 private:
  std::shared_ptr<const Plan> plan_;
  std::optional<FirstPass> first_pass_;
};

}  // namespace tomonest::strips
