#pragma once

#include <memory>

#include "reconstruction/core/views.hpp"
#include "reconstruction/device/part.hpp"
#include "reconstruction/device/slab.hpp"

namespace tomonest {

/// One device's traffic: it loads raw views from a source, holds the slabs, and writes them to a sink.
///
/// `wait` and `write` may run on a second thread, while the first goes on with the next slab in the other buffer.
class Worker : public Part {
 public:
  /// The time to write a slab. `seconds` is the time to load a batch.
  virtual double write_seconds(const Capacity& capacity) const = 0;
  /// It loads a batch while the device still works on the one before.
  virtual bool loads_ahead() const { return false; }
  /// What `hold` takes.
  virtual Memory memory_to_hold(Index bytes) const = 0;

  /// Makes the device this thread's own until the worker ends. It comes before every `allocate`.
  virtual DeviceStream open() = 0;
  /// A buffer on the device, which lasts as long as the worker.
  virtual std::byte* hold(Index bytes) = 0;

  /// The slab's voxels, all zero.
  virtual float* begin(const Slab& slab) = 0;
  /// The result holds at least these windows, until the next call.
  virtual Views load(Windows windows) = 0;
  /// For the tally: the batch has gone through the stages, and then through the body.
  virtual void mark_filtered() = 0;
  virtual void mark_summed() = 0;
  virtual void end(const Slab& slab) = 0;

  /// Returns once the device has done the slab.
  virtual void wait(const Slab& slab) = 0;
  virtual void write(const Slab& slab) = 0;
  /// Returns once no queued work uses any buffer, also after a failure.
  virtual void settle() noexcept {}
};

}  // namespace tomonest
