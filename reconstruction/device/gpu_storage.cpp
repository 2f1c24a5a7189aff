#include <utility>

#include "reconstruction/device/gpu.hpp"

namespace tomonest {
namespace {

class GpuStorage : public Storage {
 public:
  GpuStorage(int gpu, std::shared_ptr<float> floats) : gpu_(gpu), floats_(std::move(floats)) {}

  float* data() const override { return floats_.get(); }
  int gpu() const override { return gpu_; }
  void read(Index first, Index count, float* out) const override {
    copy_with_gpu(gpu_, out, data() + first, count * kFloatBytes);
  }
  void write(Index first, Index count, const float* in) override {
    copy_with_gpu(gpu_, data() + first, in, count * kFloatBytes);
  }
  std::shared_ptr<float> buffer(Index floats) const override {
    return std::static_pointer_cast<float>(allocate_pinned_for(gpu_, floats * kFloatBytes));
  }

 private:
  int gpu_;
  std::shared_ptr<float> floats_;
};

}  // namespace

std::shared_ptr<Storage> gpu_storage(int gpu, std::shared_ptr<float> floats) {
  return std::make_shared<GpuStorage>(gpu, std::move(floats));
}

}  // namespace tomonest
