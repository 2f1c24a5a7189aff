#include "reconstruction/projectors/strips/projector.hpp"

#include "reconstruction/projectors/strips/first_pass.hpp"
#include "reconstruction/projectors/texture/projector.hpp"

namespace tomonest::cuda {
namespace {

class StripsBody : public TextureBody {
 public:
  StripsBody(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share)
      : TextureBody(Sampling::strips, 0, geometry, launch, share) {
    strips_ = std::make_shared<strips::Plan>(strips::plan_for(geometry, share.shared_bytes));
    strips::require_usable(*strips_, launch.kernel);
  }

  Limits limits() const override {
    return {.margin = strips_->margin,
            .most_views = strips::kMostBatch,
            .view_step = 2,
            .run = strips::kShapes[strips_->shape].depth()};
  }

  Memory memory(const Capacity& capacity) const override {
    Memory memory = TextureBody::memory(capacity);
    memory += strips::FirstPass::memory(*strips_, capacity.views, capacity.rows);
    return memory;
  }

  double seconds(const Capacity& capacity) const override {
    return share_.scaled(strips_->seconds(capacity, share_.multiprocessors, share_.architecture));
  }
};

}  // namespace

std::unique_ptr<Body> make_strips_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share) {
  return std::make_unique<StripsBody>(geometry, launch, share);
}

}  // namespace tomonest::cuda
