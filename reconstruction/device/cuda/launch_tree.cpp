#include "reconstruction/device/cuda/launch_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"

namespace tomonest::cuda {
namespace {

/// Half of the pool, which leaves room for slots that are not yet free again.
Index fit_wave(const Launch& launch, Index sharers) {
  if (launch.pool > 0) {
    check(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, launch.pool), "sizing the launch pool");
  }
  if (launch.wave > 0) return launch.wave;
  std::size_t pool = 0;
  check(cudaDeviceGetLimit(&pool, cudaLimitDevRuntimePendingLaunchCount), "asking for the launch pool's size");
  return std::clamp<Index>(static_cast<Index>(pool) / 2 / sharers, 1, 1024);
}

/// A display's watchdog ends a kernel after about 2 s. A multiprocessor sums over 1e9 updates a second, so this takes a
/// tenth of that time. 0 if there is no watchdog.
Index updates_under_watchdog() {
  constexpr Index kPerMultiprocessor = 200'000'000;
  return attribute(cudaDevAttrKernelExecTimeout) != 0 ? attribute(cudaDevAttrMultiProcessorCount) * kPerMultiprocessor
                                                      : 0;
}

}  // namespace

LaunchTree::LaunchTree(const Launch& how, Index sharers, cudaStream_t stream) : how_(how), stream_(stream) {
  if (how.kernel != Kernel::flat) how_.wave = fit_wave(how, sharers);
  if (how.most_updates == 0) how_.most_updates = updates_under_watchdog();
  clear_async(counters(), sizeof(Counters), stream);
}

void LaunchTree::submit(int buffer) {
  copy_async(submitted_.get() + buffer, counters(), sizeof(Counters), stream_);
  record(copied_.at(buffer), stream_);
  clear_async(counters(), sizeof(Counters), stream_);
}

void LaunchTree::verify(int buffer) {
  wait(copied_.at(buffer));
  const Counters& counters = submitted_.get()[buffer];
  child_grids_ += static_cast<Index>(counters.children);
  if (counters.failed_launches > 0) {
    throw MachineError(fmt::format("{} of {} child grids failed to launch on the device, in waves of {}: {}",
                                   counters.failed_launches, counters.failed_launches + counters.children, how_.wave,
                                   cudaGetErrorString(static_cast<cudaError_t>(counters.launch_error))));
  }
  if (counters.overflow != 0) throw InputError("some views hold values too large to filter; check for corrupt pixels");
  if (counters.misfit != 0) {
    throw MachineError("a strip was larger than its plan allows, which is a fault of tomonest's; set sampling: exact");
  }
}

}  // namespace tomonest::cuda
