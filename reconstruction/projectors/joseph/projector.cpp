#include "reconstruction/projectors/joseph/projector.hpp"

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/joseph/kernels.hpp"

namespace tomonest::cuda {
namespace {

/// A launch then takes 30 ms on an H100, which a display's watchdog allows on a far slower GPU too. The padded copies
/// of a slab take about 1 GiB.
constexpr Index kMostViews = 128;
constexpr Index kMostSlabVoxels = Index{1} << 27;

class JosephPair : public ProjectorPair {
 public:
  explicit JosephPair(const RayGeometry& geometry) : geometry_(geometry), rays_(joseph::rays_of(geometry)) {
    for (const RayBundle& bundle : geometry.bundles) stance_ = std::max(stance_, bundle.stance);
  }

  Limits limits() const override {
    if (joseph::padded_floats(rays_, 1) > UINT32_MAX)
      throw InputError("volume.size", "a GPU projects slices of up to 29,000 x 29,000 voxels");
    return {.margin = geometry_.margin,
            .halo = 1,
            .adjoint_step = kRun,
            .most_slices = std::max<Index>(kMostSlabVoxels / geometry_.grid().slice_voxels(), 1),
            .most_views = kMostViews};
  }

  Memory memory(const Capacity& capacity) const override {
    return {.gpu = scratch_floats(capacity) * kFloatBytes + geometry_.system.view_count() * Index{sizeof(RayBundle)}};
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    stream_ = stream;
    rays_.bundles = tables_.add(geometry_.bundles, stream);
    scratch_ = device_array<float>(scratch_floats(capacity));
  }

  void project(const Band& band, Range rows, Range slices, const float* voxels) override {
    joseph::add_samples(rays_, band, rows, slices, voxels, scratch_.get(), stream_);
  }
  void end(const Band& band) override { joseph::scale_by_steps(rays_, band, stream_); }

  void add_adjoint(const Band& band, float /*peak*/, Range slices, float* voxels) override {
    joseph::add_adjoint(rays_, band, stance_, slices, voxels, scratch_.get(), stream_);
  }

 private:
  Index scratch_floats(const Capacity& capacity) const {
    return std::max(2 * joseph::padded_floats(rays_, capacity.slices),
                    joseph::blocked_floats(rays_, capacity.views, capacity.rows));
  }

  const RayGeometry& geometry_;
  joseph::Rays rays_;
  Stance stance_ = Stance::upright;
  cudaStream_t stream_ = nullptr;
  Tables tables_;
  DeviceArray<float> scratch_;
};

}  // namespace

std::unique_ptr<ProjectorPair> make_joseph_pair(const RayGeometry& geometry) {
  return std::make_unique<JosephPair>(geometry);
}

}  // namespace tomonest::cuda
