#include "reconstruction/projectors/strips/backprojector.hpp"

#include "reconstruction/projectors/strips/helix_mask.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"

namespace tomonest::strips {

Backprojector::Backprojector(const SystemGeometry& geometry, std::shared_ptr<const Plan> plan,
                             const ProjectorNeeds& needs, const DeviceInfo& device)
    : TextureProjector(geometry, needs, device,
                       {.columns = plan->upright.sheared ? plan->upright.geometry.columns : 0}),
      plan_(std::move(plan)) {}

Projector::Limits Backprojector::limits() const {
  return {.margin = plan_->margin,
          .most_views = plan_->upright.level ? kMostLevelBatch : kMostBatch,
          .view_step = 2,
          .run = plan_->shape.depth(),
          .uses_half_floats = true};
}

Memory Backprojector::memory(const Capacity& capacity) const {
  Memory memory = TextureProjector::memory(capacity);
  memory += FirstPass::memory(*plan_, capacity);
  return memory;
}

double Backprojector::seconds(const Capacity& capacity) const {
  return device_.scaled(plan_->seconds(capacity, device_.multiprocessors, device_.architecture));
}

void Backprojector::allocate(const Capacity& capacity, DeviceStream stream) {
  TextureProjector::allocate(capacity, stream);
  first_pass_.emplace(*plan_, capacity, stream);
  helix_views_ = tables_.add(geometry_.helix_views, stream);
}

void Backprojector::backproject(const Slab& slab, const Views& batch, float* voxels) {
  const Range views = batch.windows.views;
  first_pass_->begin(batch.windows, slab.slices);
  StripTask task = first_pass_->run(fill_textures(batch), peaks_.get(), double{scale_.applied} * scale_.pending);
  if (launch_.writes == Writes::atomic) task.upright.shares = cuda::kTileShares;
  task.helix = geometry_.helix;
  task.helix_views = geometry_.is_helical() ? helix_views_ + views.begin : nullptr;
  launch(task, slab.slices, voxels);
  if (geometry_.is_helical() && geometry_.helix.masked && views.end >= std::min(slab.views.end, geometry_.view_count()))
    mask_helix(geometry_.helix, geometry_.grid.box_of(slab.slices), task.middle, voxels, stream_);
}

void Backprojector::store(const cuda::FilteredViews& views, const cuda::ViewMatrix* matrices, int count,
                          cudaSurfaceObject_t surface) {
  if (!plan_->upright.sheared) return TextureProjector::store(views, matrices, count, surface);
  store_sheared(views, matrices, count, first_pass_->resampling(), static_cast<int>(plan_->upright.geometry.columns),
                surface, tree_->counters(), stream_);
}

}  // namespace tomonest::strips
