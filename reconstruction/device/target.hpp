#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/settings.hpp"
#include "reconstruction/device/device_info.hpp"

namespace tomonest {

struct GpuInfo;
/// Where a job runs and how it samples, with every `auto` decided.
struct Target {
  Device device = Device::cpu;
  std::vector<int> gpus;
  /// The processor's model.
  std::string name;
  Sampling sampling = Sampling::exact;
  /// Why `auto` did not take a faster sampling.
  std::string sampling_note;
  Index free_host_bytes = 0;
  /// On the fullest of the GPUs.
  Index free_gpu_bytes = 0;
  /// Of the first of the GPUs.
  int multiprocessors = kH100Multiprocessors;
  /// Those of `gpus`.
  std::vector<std::string> gpu_uuids;
  /// Child grids cannot run there, so the flat kernel stands in.
  bool only_flat = false;
  /// As in GpuInfo: of each of `gpus`, and the least among them.
  std::vector<int> architectures;
  Index shared_bytes = kH100SharedBytes;

  /// `wanted`, as it will be launched.
  Launch launch_for(Launch wanted) const {
    if (only_flat) wanted.kernel = Kernel::flat;
    return wanted;
  }

  int workers() const { return device == Device::cuda ? static_cast<int>(gpus.size()) : 1; }
  DeviceInfo info(int worker) const;
  Index workers_per_gpu() const {
    Index most = 1;
    for (const int gpu : gpus) most = std::max<Index>(most, std::count(gpus.begin(), gpus.end(), gpu));
    return most;
  }
};

/// Sets `only_flat`, or throws a MachineError. `why_not` says why child grids cannot run, or is empty.
void choose_kernel(Target& target, const Launch& wanted, const std::string& why_not, const Observer& observer);

/// Those that are `listed`, or else the usable one whose turn process `local_rank` has.
std::vector<int> choose_gpus(const std::vector<GpuInfo>& found, const std::vector<int>& listed, int local_rank);

/// It leaves the sampling to `choose_projector`. With no list of GPUs, process `local_rank` of a machine takes them in
/// turn.
Target choose_devices(const Settings& settings, const Observer& observer = {}, int local_rank = 0);

}  // namespace tomonest
