#pragma once

#include "reconstruction/projectors/strips/first_pass.hpp"
#include "reconstruction/projectors/texture/texture_projector.hpp"

namespace tomonest::strips {

/// Back-projects through strips: a first pass stands the views upright, and tensor cores sum them.
class Backprojector : public cuda::TextureProjector {
 public:
  /// `plan` is that of `geometry`.
  Backprojector(const SystemGeometry& geometry, std::shared_ptr<const Plan> plan, const ProjectorNeeds& needs,
                const DeviceInfo& device);

  Limits limits() const override;
  Memory memory(const Capacity& capacity) const override;
  double seconds(const Capacity& capacity) const override;
  void allocate(const Capacity& capacity, DeviceStream stream) override;
  void backproject(const Slab& slab, const Views& batch, float* voxels) override;

 private:
  void store(const cuda::FilteredViews& views, const cuda::ViewMatrix* matrices, int count,
             cudaSurfaceObject_t surface) override;

  std::shared_ptr<const Plan> plan_;
  std::optional<FirstPass> first_pass_;
  const HelixView* helix_views_ = nullptr;
};

}  // namespace tomonest::strips
