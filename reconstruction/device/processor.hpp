#pragma once

#include <memory>

#include "reconstruction/device/operations.hpp"
#include "reconstruction/device/part.hpp"

namespace tomonest {

/// One device as operators and solvers use it: its memory, and one queue of work on Stores.
///
/// Calls come from one thread at a time, within `enter`. They may return once their work is queued.
class Processor {
 public:
  virtual ~Processor() = default;

  virtual int gpu() const { return kHost; }
  virtual DeviceStream stream() const { return nullptr; }
  /// Makes the device this thread's own for as long as the result is kept.
  [[nodiscard]] virtual std::shared_ptr<void> enter() const { return nullptr; }
  /// Its floats are undefined.
  virtual std::shared_ptr<Storage> allocate(Index floats) = 0;

  /// Between a Store and a dense array on the device.
  virtual void fetch(const Store& from, const Box& box, float* to) = 0;
  virtual void put(const float* from, const Store& to, const Box& box) = 0;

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
};

}  // namespace tomonest
