#pragma once

#include <functional>
#include <optional>

#include "reconstruction/device/budgets.hpp"
#include "reconstruction/device/compute_device.hpp"
#include "reconstruction/operators/batched/kernels.hpp"

namespace tomonest::batched {

/// One of the caller's arrays.
struct Operand {
  float* first = nullptr;
  /// In each member.
  Index floats = 0;
  Access access = Access::read;
  /// All members share it.
  bool is_shared = false;
};

/// Runs an operator's kernels on one device, and keeps its tables and its buffers there. Calls must take turns.
class Runner {
 public:
  /// Of the settings it reads the device, the budgets and the threads. Of several GPUs it takes the first.
  Runner(Settings settings, Observer observer);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  bool is_gpu() const { return device_->info().is_gpu(); }

  /// The address of a lasting copy on the device, or null for an empty table.
  template <class T>
  const T* operator()(const std::vector<T>& table) {
    return reinterpret_cast<const T*>(keep(table.data(), std::ssize(table) * Index{sizeof(T)}));
  }

  using Work = std::function<void(const std::vector<Output>& operands, float* scratch)>;
  /// What the work takes for each member, and the count of members that it rounds up to.
  struct Scratch {
    Index floats = 0;
    Index members_at_once = 1;
  };
  /// Calls `work` for as many members at a time as the budget holds, with the operands on the device.
  ///
  /// With a `stream` the operands lie on the GPU, the work follows what the stream holds, and the call returns at once.
  void call(const std::vector<Operand>& operands, Index count, Scratch scratch, std::optional<DeviceStream> stream,
            const Work& work);

  /// Only within `work`.
  void run(const AnyKernel& kernel, Extent extent) const;

 private:
  const float* keep(const void* table, Index bytes);
  /// The members of one round, of which each takes `floats` beside the `shared` ones.
  Index round_size(Index floats, Index shared, Index step) const;

  Settings settings_;
  Observer observer_;
  Target target_;
  std::unique_ptr<ComputeDevice> device_;
  std::vector<std::shared_ptr<Storage>> tables_;
  Index table_bytes_ = 0;
  std::shared_ptr<Storage> buffer_;
  Index buffer_floats_ = 0;
};

}  // namespace tomonest::batched
