#include <optional>
#include <utility>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cuda/back_end.hpp"
#include "reconstruction/device/cuda/pinned_storage.hpp"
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
    for (const Stream* queue : {&open_->fetches, &open_->stream, &open_->puts}) {
      if (*queue) cudaStreamSynchronize(queue->get());
    }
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

  std::shared_ptr<Storage> allocate_on_host(Index floats) override { return pinned_storage(floats); }

  void connect(const DeviceInfo& other) override {
    // It fails for the same GPU, for one that is connected already, and where there is no path. Copies work all the
    // same.
    if (other.gpu != info().gpu && cudaDeviceEnablePeerAccess(other.gpu, 0) != cudaSuccess) cudaGetLastError();
  }

  void fetch(const Stretches& from, float* to, int lanes) override {
    open_queues();
    cudaStream_t fetches = open_->fetches.get();
    const auto direct = [&](const Store::Stretch& part, float* floats) {
      // The queued work may still be writing what lies on a GPU.
      copy_async(to + part.in_box, floats, part.count * kFloatBytes, part.storage->is_pinned() ? fetches : stream());
    };
    const auto through_ring = [&](const Store::Stretch& part, float* slot, const Event& copied) {
      poll(copied);
      part.storage->read(part.in_storage, part.count, slot);
      copy_async(to + part.in_box, slot, part.count * kFloatBytes, fetches);
      record(copied, fetches);
    };
    move(from, lanes, direct, through_ring);
    order(fetches, stream());
  }

  void put(const float* from, const Stretches& to, int lanes) override {
    open_queues();
    cudaStream_t puts = open_->puts.get();
    order(stream(), puts);
    const auto direct = [&](const Store::Stretch& part, float* floats) {
      copy_async(floats, from + part.in_box, part.count * kFloatBytes, puts);
    };
    const auto through_ring = [&](const Store::Stretch& part, float* slot, const Event& copied) {
      copy_async(slot, from + part.in_box, part.count * kFloatBytes, puts);
      record(copied, puts);
      poll(copied);
      part.storage->write(part.in_storage, part.count, slot);
    };
    move(to, lanes, direct, through_ring);
    open_->has_put = true;
  }

  Fence fence() override {
    open_queues();
    const auto events = std::make_shared<FenceEvents>();
    record(events->work, stream());
    record(events->puts, open_->puts.get());
    return events;
  }

  void await(const Fence& fence) override {
    if (!fence) return;
    const FenceEvents& events = *std::static_pointer_cast<FenceEvents>(fence);
    wait_for(events.work, open_->fetches.get());
    for (cudaStream_t queue : {open_->fetches.get(), stream()}) wait_for(events.puts, queue);
  }

  void await_puts() override {
    if (!std::exchange(open_->has_put, false)) return;
    for (cudaStream_t queue : {open_->fetches.get(), stream()}) order(open_->puts.get(), queue);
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
    Stream fetches, puts;
    bool has_put = false;
  };

  struct FenceEvents {
    Event work = make_polled_event(), puts = make_polled_event();
  };

  void open_queues() {
    if (open_->puts) return;
    open_->fetches = make_stream();
    open_->puts = make_stream();
  }

  static void wait_for(const Event& event, cudaStream_t stream) {
    check(cudaStreamWaitEvent(stream, event.get()), "ordering two streams");
  }

  Totals* totals() {
    if (!open_->totals) {
      open_->totals = device_array<Totals>(1);
      clear_async(open_->totals.get(), sizeof(Totals), stream());
    }
    return open_->totals.get();
  }

  void order(cudaStream_t first, cudaStream_t second) const {
    record(open_->handed_over, first);
    wait_for(open_->handed_over, second);
  }

  /// What the GPU cannot copy by itself goes through the pinned ring, on several threads.
  template <class Direct, class ThroughRing>
  void move(Stretches parts, int lanes, const Direct& direct, const ThroughRing& through_ring) {
    const auto is_direct = [](const Store::Stretch& part) {
      return part.storage->gpu() != kHost || part.storage->is_pinned();
    };
    for (const Store::Stretch& part : parts) {
      if (is_direct(part)) direct(part, part.storage->data() + part.in_storage);
    }
    std::erase_if(parts, is_direct);
    if (parts.empty()) return;
    parts = shortened(parts);
    std::optional<Ring>& ring = open_->ring;
    if (!ring) ring.emplace(lanes, kStretchFloats * kFloatBytes);
    parallel_lanes(std::ssize(parts), ring->lanes(), [&](Index i, int lane) {
      const DeviceScope scope(info().gpu);
      through_ring(parts[i], reinterpret_cast<float*>(ring->slot(lane)), ring->copied(lane));
    });
  }

  std::unique_ptr<Open> open_;
};

}  // namespace

std::unique_ptr<ComputeDevice> make_device(const DeviceInfo& info) { return std::make_unique<GpuDevice>(info); }

}  // namespace tomonest::cuda
