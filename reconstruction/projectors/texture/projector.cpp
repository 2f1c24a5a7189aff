#include "reconstruction/projectors/offer.hpp"
#include "reconstruction/projectors/texture/texture_projector.hpp"

namespace tomonest::cuda {
namespace {

// An H100's, from `tomonest-bench backproject`.
constexpr double kBilinearUpdateSeconds = 1.02e-12;
constexpr double kExactUpdateSeconds = 1.9e-12;

class PlainProjector : public TextureProjector {
 public:
  PlainProjector(const ProjectorNeeds& needs, const DeviceInfo& device, bool exact)
      : TextureProjector(needs.geometry, needs, device, {}), exact_(exact) {}

  double seconds(const Capacity& capacity) const override {
    return sampling_seconds(capacity, exact_ ? kExactUpdateSeconds : kBilinearUpdateSeconds);
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    TextureProjector::allocate(capacity, stream);
    helix_views_ = tables_.add(geometry_.helix_views, stream);
  }

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    const HelixView* turns = helix_views_ != nullptr ? helix_views_ + batch.windows.views.begin : nullptr;
    launch(PlainTask{fill_textures(batch), exact_, geometry_.helix, turns}, slab.slices, voxels);
  }

 private:
  bool exact_;
  const HelixView* helix_views_ = nullptr;
};

std::optional<Offer> offer_plain(const ProjectorNeeds& needs, bool exact) {
  if (needs.rays != nullptr) return std::nullopt;
  return Offer{[=](const DeviceInfo& device) { return std::make_unique<PlainProjector>(needs, device, exact); }};
}

}  // namespace

/// This and the next sample textures of one float a pixel: with weights in float32, and with those of the texture unit.
std::optional<Offer> offer_exact(const ProjectorNeeds& needs, const Target& /*target*/, const Offer* /*rival*/) {
  return offer_plain(needs, true);
}

std::optional<Offer> offer_bilinear(const ProjectorNeeds& needs, const Target& /*target*/, const Offer* /*rival*/) {
  return offer_plain(needs, false);
}

}  // namespace tomonest::cuda
