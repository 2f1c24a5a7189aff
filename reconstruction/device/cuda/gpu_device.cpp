#include <optional>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cuda/back_end.hpp"
#include "reconstruction/device/cuda/ring.hpp"
#include "reconstruction/device/gpu.hpp"

namespace tomonest::cuda {
namespace {

class GpuDevice : public ComputeDevice {
 public:
  using ComputeDevice::ComputeDevice;
  ~GpuDevice() override {
    const std::shared_ptr<void> scope = GpuDevice::settle();
    open_.reset();
  }

  std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source) const override {
    return cuda::make_loader(source, info().gpu);
  }
  std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid) const override {
    return cuda::make_writer(sink, grid, info().gpu);
  }

  std::shared_ptr<void> enter() override {
    auto scope = std::make_shared<DeviceScope>(info().gpu);
    if (!open_) open_ = std::make_unique<Open>();
    return scope;
  }

  std::shared_ptr<void> settle() noexcept override {
    if (!open_) return nullptr;
    cudaStreamSynchronize(open_->stream.get());
    try {
      return std::make_shared<DeviceScope>(info().gpu);
    } catch (const std::exception&) {
      return nullptr;  // the GPU has failed, and whoever met that first reports it
    }
  }

  DeviceStream stream() const override { return open_->stream.get(); }
  std::shared_ptr<Storage> allocate(Index floats) override {
    return gpu_storage(info().gpu, device_array<float>(floats));
  }

  void fetch(const Stretches& from, float* to, int lanes) override {
    const auto on_gpu = [&](const Store::Stretch& part, float* floats) {
      copy_async(to + part.in_box, floats, part.count * kFloatBytes, stream());
    };
    const auto elsewhere = [&](const Store::Stretch& part, float* slot, const Event& copied) {
      poll(copied);
      part.storage->read(part.in_storage, part.count, slot);
      copy_async(to + part.in_box, slot, part.count * kFloatBytes, stream());
      record(copied, stream());
    };
    move(from, lanes, on_gpu, elsewhere);
  }

  void put(const float* from, const Stretches& to, int lanes) override {
    const auto on_gpu = [&](const Store::Stretch& part, float* floats) {
      copy_async(floats, from + part.in_box, part.count * kFloatBytes, stream());
    };
    const auto elsewhere = [&](const Store::Stretch& part, float* slot, const Event& copied) {
      copy_async(slot, from + part.in_box, part.count * kFloatBytes, stream());
      record(copied, stream());
      poll(copied);
      part.storage->write(part.in_storage, part.count, slot);
    };
    move(to, lanes, on_gpu, elsewhere);
  }

  void apply(const Operation& operation, const Block& block) override {
    launch_operation(operation, block, totals(), stream());
  }

  Totals take_totals() override {
    if (!open_->taken) open_->taken = pinned_array<Totals>(1);
    copy_async(open_->taken.get(), totals(), sizeof(Totals), stream());
    clear_async(totals(), sizeof(Totals), stream());
    wait();
    return *open_->taken;
  }

  void wait() override { cuda::wait(stream()); }
  void follow(DeviceStream other) override { order(other, stream()); }
  void lead(DeviceStream other) override { order(stream(), other); }

 private:
  /// All but the first two are made when they are first needed.
  struct Open {
    Stream stream = make_stream();
    Event handed_over = make_polled_event();
    DeviceArray<Totals> totals;
    PinnedArray<Totals> taken;
    std::optional<Ring> ring;
  };

  Totals* totals() {
    if (!open_->totals) {
      open_->totals = device_array<Totals>(1);
      clear_async(open_->totals.get(), sizeof(Totals), stream());
    }
    return open_->totals.get();
  }

  void order(cudaStream_t first, cudaStream_t second) const {
    record(open_->handed_over, first);
    check(cudaStreamWaitEvent(second, open_->handed_over.get()), "ordering two streams");
  }

  /// What lies on no GPU goes through the pinned ring, on several threads.
  template <class OnGpu, class Elsewhere>
  void move(Stretches parts, int lanes, const OnGpu& on_gpu, const Elsewhere& elsewhere) {
    const auto is_on_gpu = [](const Store::Stretch& part) { return part.storage->gpu() != kHost; };
    for (const Store::Stretch& part : parts) {
      if (is_on_gpu(part)) on_gpu(part, part.storage->data() + part.in_storage);
    }
    std::erase_if(parts, is_on_gpu);
    if (parts.empty()) return;
    parts = shortened(parts);
    std::optional<Ring>& ring = open_->ring;
    if (!ring) ring.emplace(lanes, kStretchFloats * kFloatBytes);
    parallel_lanes(std::ssize(parts), ring->lanes(), [&](Index i, int lane) {
      const DeviceScope scope(info().gpu);
      elsewhere(parts[i], reinterpret_cast<float*>(ring->slot(lane)), ring->copied(lane));
    });
  }

  std::unique_ptr<Open> open_;
};

}  // namespace

std::unique_ptr<ComputeDevice> make_device(const DeviceInfo& info) { return std::make_unique<GpuDevice>(info); }

}  // namespace tomonest::cuda
