#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/settings.hpp"
#include "reconstruction/projectors/cuda/sizes.hpp"
#include "reconstruction/projectors/packed/packing.hpp"

namespace tomonest {

struct GpuInfo;
namespace cuda {
struct GpuShare;
}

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
  Index workers_per_gpu() const {
    Index most = 1;
    for (const int gpu : gpus) most = std::max<Index>(most, std::count(gpus.begin(), gpus.end(), gpu));
    return most;
  }
};

/// What the parts of one of its workers know of their GPU.
cuda::GpuShare gpu_share(const Target& target, int worker);

/// Empty if all of the target's GPUs have the instructions.
std::string why_too_old_for_strips(const Target& target);

/// Sets `sampling` and `sampling_note` for a GPU, from the samplings that read textures. `consider_strips` comes next.
void choose_sampling(Target& target, Sampling wanted, const Packing& packing, const Observer& observer);

/// Takes `strips` for `auto` where they are accurate and faster than the target's sampling, or checks that they can run
/// if they are wanted by name.
void consider_strips(Target& target, const Settings& settings, const SystemGeometry& geometry,
                     const Observer& observer);

/// Sets `only_flat`, or throws a MachineError. `why_not` says why child grids cannot run, or is empty.
void choose_kernel(Target& target, const Launch& wanted, const std::string& why_not, const Observer& observer);

/// Those that are `listed`, or else the usable one whose turn process `local_rank` has.
std::vector<int> choose_gpus(const std::vector<GpuInfo>& found, const std::vector<int>& listed, int local_rank);

/// With no list of GPUs, process `local_rank` of a machine takes them in turn.
Target choose_target(const Settings& settings, const Packing& packing, const Observer& observer = {},
                     int local_rank = 0);

}  // namespace tomonest
