#pragma once

#include <memory>

#include "reconstruction/device/device_info.hpp"
#include "reconstruction/device/operations.hpp"
#include "reconstruction/device/transfers.hpp"

namespace tomonest {

/// Floats of a Store, each with its place in a dense array.
using Stretches = std::vector<Store::Stretch>;

/// The CPU or one GPU: its memory, one queue of work, and the ways in and out. Constructing it touches no device.
///
/// Calls come from one thread at a time, within `enter`. They may return once their work is queued.
class ComputeDevice {
 public:
  explicit ComputeDevice(const DeviceInfo& info) : info_(info) {}
  ComputeDevice(const ComputeDevice&) = delete;
  ComputeDevice& operator=(const ComputeDevice&) = delete;
  virtual ~ComputeDevice() = default;

  // These four need no `enter`.
  const DeviceInfo& info() const { return info_; }
  /// So many bytes of the device's own memory, as budgets count them.
  Memory memory_of(Index bytes) const { return info_.is_gpu() ? Memory{.gpu = bytes} : Memory{.host = bytes}; }
  virtual std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source) const = 0;
  virtual std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid) const = 0;

  /// Makes the device this thread's own for as long as the result is kept.
  [[nodiscard]] virtual std::shared_ptr<void> enter() { return nullptr; }
  /// The same for a destructor, once no queued work uses any buffer, also after a failure.
  [[nodiscard]] virtual std::shared_ptr<void> settle() noexcept { return nullptr; }
  virtual DeviceStream stream() const { return nullptr; }

  /// Its floats are undefined.
  virtual std::shared_ptr<Storage> allocate(Index floats) = 0;
  /// The same in the host's memory, for floats that the device will fetch again and again.
  virtual std::shared_ptr<Storage> allocate_on_host(Index floats) { return new_host_storage(floats); }
  /// Lets it copy to and from another device with no help from the host, if it can.
  virtual void connect(const DeviceInfo& /*other*/) {}

  /// Between a Store and a dense array on the device. A GPU copies beside its work: a fetch from the host starts at
  /// once, and the work that is queued next waits for it. A put starts after the queued work, and nothing waits for it.
  /// What is not pinned goes through `lanes` threads, each with pinned memory for kStretchFloats.
  virtual void fetch(const Stretches& from, float* to, int lanes) = 0;
  virtual void put(const float* from, const Stretches& to, int lanes) = 0;
  /// Stands for all work and all puts so far.
  using Fence = std::shared_ptr<void>;
  virtual Fence fence() { return nullptr; }
  /// All that is queued next starts after the fence, or after all puts.
  virtual void await(const Fence& /*fence*/) {}
  virtual void await_puts() {}

  /// Adds to the totals.
  virtual void apply(const Operation& operation, const Block& block) = 0;
  /// Waits for them, and starts them again from zero.
  virtual Totals take_totals() = 0;

  /// Returns once all queued work is done.
  virtual void wait() {}
  /// The work that is queued next starts after what `other` holds now.
  virtual void follow(DeviceStream /*other*/) {}
  /// What `other` gets next starts after the work that is queued now.
  virtual void lead(DeviceStream /*other*/) {}

 protected:
  /// The same floats, with at most kStretchFloats in each stretch.
  static Stretches shortened(const Stretches& stretches);

 private:
  DeviceInfo info_;
};

std::unique_ptr<ComputeDevice> make_device(const DeviceInfo& info);

}  // namespace tomonest
