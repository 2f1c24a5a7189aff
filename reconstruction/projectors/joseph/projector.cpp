#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/joseph/kernels.hpp"
#include "reconstruction/projectors/offer.hpp"

namespace tomonest::cuda {
namespace {

/// A launch then takes 30 ms on an H100, which a display's watchdog allows on a far slower GPU too. The padded copies
/// of a slab take about 1 GiB.
constexpr Index kMostViews = 128;
constexpr Index kMostSlabVoxels = Index{1} << 27;
constexpr double kRayUpdateSeconds = 0.03 / kMostViews / kMostSlabVoxels;

class JosephProjector : public Projector {
 public:
  JosephProjector(const RayGeometry& geometry, const DeviceInfo& device)
      : geometry_(geometry), device_(device), rays_(joseph::rays_of(geometry)) {
    for (const RayBundle& bundle : geometry.bundles) stance_ = std::max(stance_, bundle.stance);
  }

  Limits limits() const override {
    if (joseph::padded_floats(rays_, 1) > UINT32_MAX)
      throw InputError("volume.size", "a GPU projects slices of up to 29,000 x 29,000 voxels");
    return {.margin = geometry_.margin,
            .most_views = kMostViews,
            .most_slices = std::max<Index>(kMostSlabVoxels / geometry_.grid().slice_voxels(), 1),
            .projects = true,
            .halo = 1};
  }

  Memory memory(const Capacity& capacity) const override {
    return {.gpu = scratch_floats(capacity) * kFloatBytes + geometry_.system.view_count() * Index{sizeof(RayBundle)}};
  }

  double seconds(const Capacity& capacity) const override {
    const Index voxels = geometry_.grid().slice_voxels() * round_up(capacity.slices, kRun);
    // To copy a slab costs about as much as a view.
    return device_.scaled(kRayUpdateSeconds * static_cast<double>(voxels * (capacity.views + 1)));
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

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    joseph::add_adjoint(rays_, Band::of(batch), stance_, slab.slices, voxels, scratch_.get(), stream_);
  }

 private:
  Index scratch_floats(const Capacity& capacity) const {
    return std::max(2 * joseph::padded_floats(rays_, capacity.slices),
                    joseph::blocked_floats(rays_, capacity.views, capacity.rows));
  }

  const RayGeometry& geometry_;
  DeviceInfo device_;
  joseph::Rays rays_;
  Stance stance_ = Stance::upright;
  cudaStream_t stream_ = nullptr;
  Tables tables_;
  DeviceArray<float> scratch_;
};

}  // namespace

std::optional<Offer> offer_joseph(const ProjectorNeeds& needs, const Target& /*target*/, const Offer* /*rival*/) {
  if (needs.rays == nullptr) return std::nullopt;
  return Offer{[needs](const DeviceInfo& device) { return std::make_unique<JosephProjector>(*needs.rays, device); }};
}

}  // namespace tomonest::cuda
