#pragma once

#include <atomic>

#include "reconstruction/core/settings.hpp"
#include "reconstruction/device/cuda/handles.hpp"

namespace tomonest::cuda {

/// What only the device can know.
struct Counters {
  unsigned long long children = 0;
  unsigned long long failed_launches = 0;
  int launch_error = 0;
  /// Some value did not fit the texture's type.
  int overflow = 0;
  /// Some strip was larger than its plan allows.
  int misfit = 0;
};

// A task has a `slab`, a `view_count`, its `views` and the `counters`. Its sampling gives it two functions, in a file
// named launches.cuh: `with_grid` names the grid that sums it, and `views_to_sum` tells a parent which children to
// spawn.
struct FromHost {};
struct FromParents {};

/// Queues one grid for the whole slab.
template <class Task>
void launch_grids(FromHost, const Task& task, const Launch& how, cudaStream_t stream);
/// Queues parent kernels that spawn one child grid per tile or block, `how.wave` at a time.
template <class Task>
void launch_grids(FromParents, const Task& task, const Launch& how, cudaStream_t stream);

/// Has a parent launch one empty child, and waits for both. Under MPS, for one, that fails.
cudaError_t try_child_grid();

/// Launches tasks in one stream of the current GPU, and keeps their counters.
class LaunchTree {
 public:
  /// `sharers` trees share the GPU's pool of pending launches.
  LaunchTree(const Launch& how, Index sharers, cudaStream_t stream);

  /// With the wave fitted to the pool, and `most_updates` to a display's watchdog.
  const Launch& how() const { return how_; }
  /// On the device. Other kernels of the stream may count there too.
  Counters* counters() const { return counters_.get(); }

  template <class Task>
  void launch(const Task& task) const {
    if (how_.kernel == Kernel::flat) return launch_grids(FromHost{}, task, how_, stream_);
    launch_grids(FromParents{}, task, how_, stream_);
  }

  /// Queues a copy of the counters to buffer 0 or 1, and starts them again from zero.
  void submit(int buffer);
  /// Waits for that copy. It throws if a launch failed or a value overflowed: the voxels are then wrong.
  void verify(int buffer);
  /// Those that were verified since the last call.
  Index take_child_grids() { return child_grids_.exchange(0); }

 private:
  Launch how_;
  cudaStream_t stream_;
  DeviceArray<Counters> counters_ = device_array<Counters>(1);
  PinnedArray<Counters> submitted_ = pinned_array<Counters>(2);
  std::array<Event, 2> copied_{make_polled_event(), make_polled_event()};
  std::atomic<Index> child_grids_ = 0;
};

}  // namespace tomonest::cuda
