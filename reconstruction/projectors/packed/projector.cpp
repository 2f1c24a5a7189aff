#include "reconstruction/projectors/offer.hpp"
#include "reconstruction/projectors/packed/task.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"
#include "reconstruction/projectors/texture/texture_projector.hpp"

namespace tomonest::cuda {
namespace {

/// An H100's, from `tomonest-bench backproject`, without the packing.
constexpr double kUpdateSeconds = 3.3e-13;

static_assert(Index{kViewChunk} * kMaxLevels <= kMaxLayers);

class PackedProjector : public TextureProjector {
 public:
  PackedProjector(const ProjectorNeeds& needs, const DeviceInfo& device, const Packing& packing)
      : TextureProjector(needs.geometry, needs, device,
                         {.packed = true, .layers = packing.levels.count, .added_rows = packing.reach}),
        packing_(packing) {}

  Limits limits() const override {
    Limits limits = TextureProjector::limits();
    limits.margin = kPackedMargin;
    limits.uses_half_floats = true;
    return limits;
  }

  double seconds(const Capacity& capacity) const override { return sampling_seconds(capacity, kUpdateSeconds); }

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    launch(PackedTask{fill_textures(batch), packing_.levels, packing_.anchor}, slab.slices, voxels);
  }

 private:
  void store(const FilteredViews& views, const ViewMatrix* matrices, int count, cudaSurfaceObject_t surface) override {
    store_packed(views, matrices, count, packing_, surface, tree_->counters(), stream_);
  }

  Packing packing_;
};

}  // namespace

/// Samples textures in which one fetch serves four slices.
std::optional<Offer> offer_packed(const ProjectorNeeds& needs, const Target& /*target*/, const Offer* /*rival*/) {
  if (needs.rays != nullptr) return std::nullopt;
  const Packing packing = plan_packing(needs.geometry);
  if (needs.is_named() && !packing.usable) {
    throw InputError("reconstruction.sampling",
                     "sampling: packed cannot serve this geometry (" + packing.inaccuracy + "); use auto or bilinear");
  }
  if (needs.is_named() && !packing.inaccuracy.empty())
    needs.observer.warn("sampling: packed is less accurate than bilinear here: " + packing.inaccuracy);
  return Offer{
      .make = [=](const DeviceInfo& device) { return std::make_unique<PackedProjector>(needs, device, packing); },
      .objection = packing.objection()};
}

}  // namespace tomonest::cuda
