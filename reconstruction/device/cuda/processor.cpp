#include <optional>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cuda/operations.hpp"
#include "reconstruction/device/cuda/ring.hpp"
#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest::cuda {
namespace {

class GpuProcessor : public Processor {
 public:
  /// The GPU is current.
  GpuProcessor(int gpu, int lanes) : gpu_(gpu), lanes_(lanes) { clear_async(totals_.get(), sizeof(Totals), stream()); }

  int gpu() const override { return gpu_; }
  DeviceStream stream() const override { return stream_.get(); }
  std::shared_ptr<void> enter() const override { return std::make_shared<DeviceScope>(gpu_); }
  std::shared_ptr<Storage> allocate(Index floats) override { return gpu_storage(gpu_, device_array<float>(floats)); }

  void fetch(const Store& from, const Box& box, float* to) override {
    const auto on_gpu = [&](const Store::Stretch& part, float* floats) {
      copy_async(to + part.in_box, floats, part.count * kFloatBytes, stream());
    };
    const auto elsewhere = [&](const Store::Stretch& part, float* slot, const Event& copied) {
      poll(copied);
      part.storage->read(part.in_storage, part.count, slot);
      copy_async(to + part.in_box, slot, part.count * kFloatBytes, stream());
      record(copied, stream());
    };
    move(from, box, on_gpu, elsewhere);
  }

  void put(const float* from, const Store& to, const Box& box) override {
    const auto on_gpu = [&](const Store::Stretch& part, float* floats) {
      copy_async(floats, from + part.in_box, part.count * kFloatBytes, stream());
    };
    const auto elsewhere = [&](const Store::Stretch& part, float* slot, const Event& copied) {
      copy_async(slot, from + part.in_box, part.count * kFloatBytes, stream());
      record(copied, stream());
      poll(copied);
      part.storage->write(part.in_storage, part.count, slot);
    };
    move(to, box, on_gpu, elsewhere);
  }

  void apply(const Operation& operation, const Block& block) override {
    launch_operation(operation, block, totals_.get(), stream());
  }

  Totals take_totals() override {
    copy_async(taken_.get(), totals_.get(), sizeof(Totals), stream());
    clear_async(totals_.get(), sizeof(Totals), stream());
    wait();
    return *taken_;
  }

  void wait() override { cuda::wait(stream()); }
  void follow(DeviceStream other) override { order(other, stream()); }
  void lead(DeviceStream other) override { order(stream(), other); }

 private:
  void order(cudaStream_t first, cudaStream_t second) {
    record(handed_over_, first);
    check(cudaStreamWaitEvent(second, handed_over_.get()), "ordering two streams");
  }

  /// What lies on no GPU goes through the pinned ring, on several threads.
  template <class OnGpu, class Elsewhere>
  void move(const Store& store, const Box& box, const OnGpu& on_gpu, const Elsewhere& elsewhere) {
    const auto is_on_gpu = [](const Store::Stretch& part) { return part.storage->gpu() != kHost; };
    for (const Store::Stretch& part : store.stretches(box, box.count())) {
      if (is_on_gpu(part)) on_gpu(part, part.storage->data() + part.in_storage);
    }
    std::vector<Store::Stretch> parts = store.stretches(box, kStretchFloats);
    std::erase_if(parts, is_on_gpu);
    if (parts.empty()) return;
    if (!ring_) ring_.emplace(lanes_, kStretchFloats * kFloatBytes);
    parallel_lanes(std::ssize(parts), lanes_, [&](Index i, int lane) {
      const DeviceScope scope(gpu_);
      elsewhere(parts[i], reinterpret_cast<float*>(ring_->slot(lane)), ring_->copied(lane));
    });
  }

  int gpu_;
  int lanes_;
  Stream stream_ = make_stream();
  Event handed_over_ = make_polled_event();
  DeviceArray<Totals> totals_ = device_array<Totals>(1);
  PinnedArray<Totals> taken_ = pinned_array<Totals>(1);
  std::optional<Ring> ring_;
};

}  // namespace

std::unique_ptr<Processor> make_processor(int gpu, int lanes) {
  const DeviceScope scope(gpu);
  return std::make_unique<GpuProcessor>(gpu, lanes);
}

}  // namespace tomonest::cuda
