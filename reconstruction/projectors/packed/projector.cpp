#include "reconstruction/projectors/packed/projector.hpp"

#include "reconstruction/projectors/cuda/sizes.hpp"
#include "reconstruction/projectors/texture/projector.hpp"

namespace tomonest::cuda {
namespace {

/// An H100's, from `tomonest-bench backproject`, without the packing.
constexpr double kUpdateSeconds = 3.3e-13;

class PackedBody : public TextureBody {
 public:
  PackedBody(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share)
      : TextureBody(Sampling::packed, kUpdateSeconds, geometry, launch, share) {
    packing_ = plan_packing(geometry);
  }

 private:
  Index texture_bytes(Index rows) const override { return packed_view_bytes(packing_, geometry_.columns, rows); }
  Index margin() const override { return kPackedMargin; }
};

}  // namespace

std::unique_ptr<Body> make_packed_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share) {
  return std::make_unique<PackedBody>(geometry, launch, share);
}

}  // namespace tomonest::cuda
