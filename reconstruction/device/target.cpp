#include "reconstruction/device/target.hpp"

#include <fmt/format.h>

#include <limits>

#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cpu/back_end.hpp"
#include "reconstruction/device/gpu.hpp"

namespace tomonest {

DeviceInfo Target::info(int worker) const {
  if (device != Device::cuda) return {};
  DeviceInfo info{.gpu = gpus.at(worker),
                  .multiprocessors = multiprocessors,
                  .workers = workers_per_gpu(),
                  .shared_bytes = shared_bytes};
  if (!architectures.empty()) info.architecture = architectures.at(worker);
  return info;
}

void choose_kernel(Target& target, const Launch& wanted, const std::string& why_not, const Observer& observer) {
  if (why_not.empty()) return;
  const std::string cause = fmt::format("child grids cannot run on this GPU ({}; MPS is one cause)", why_not);
  if (!wanted.may_fall_back)
    throw MachineError(fmt::format("kernel: {}: {}; use kernel: flat", name_of(wanted.kernel), cause));
  observer.warn(cause + ", so the flat kernel is used");
  target.only_flat = true;
}

std::vector<int> choose_gpus(const std::vector<GpuInfo>& found, const std::vector<int>& listed, int local_rank) {
  for (const int gpu : listed) {
    if (gpu < 0 || gpu >= std::ssize(found))
      throw MachineError(fmt::format("device: there is no GPU {}; this machine has {}", gpu, found.size()));
    if (!found[gpu].usable)
      throw MachineError(
          fmt::format("device: GPU {} is sm_{}, but this build has {}", gpu, found[gpu].architecture, cuda_build()));
  }
  if (!listed.empty()) return listed;
  std::vector<int> usable;
  for (int gpu = 0; gpu < std::ssize(found); ++gpu) {
    if (found[gpu].usable) usable.push_back(gpu);
  }
  return {usable.at(local_rank % usable.size())};
}

Target choose_devices(const Settings& settings, const Observer& observer, int local_rank) {
  Target target;
  target.free_host_bytes = available_host_memory();
  const GpuSurvey found = settings.device == Device::cpu ? GpuSurvey{} : find_gpus();
  if (found.gpus.empty()) {
    if (settings.device == Device::cuda) throw MachineError("device: no GPU can be used: " + found.why_none);
    if (settings.device == Device::automatic) {
      observer.warn("running on the CPU: " + found.why_none + " (set device: cpu to silence this)");
    }
    const bool gpu_sampling = settings.sampling != Sampling::automatic && settings.sampling != Sampling::exact &&
                              !is_for_cpu_alone(settings.sampling);
    if (gpu_sampling || settings.launch.kernel != Kernel::tiles || settings.launch.writes != Writes::partitioned) {
      observer.warn("kernel, writes and sampling apply to a GPU; the CPU has one kernel, and samples as with auto");
    }
    target.name = fmt::format("{} threads, {}", thread_count(), cpu::instruction_set());
    return target;
  }

  if (is_for_cpu_alone(settings.sampling))
    observer.warn("sampling: " + name_of(settings.sampling) + " runs on the CPU; on a GPU, auto is used");
  target.device = Device::cuda;
  target.gpus = choose_gpus(found.gpus, settings.gpus, local_rank);
  target.free_gpu_bytes = std::numeric_limits<Index>::max();
  target.shared_bytes = std::numeric_limits<Index>::max();
  for (const int gpu : target.gpus) {
    if (target.launch_for(settings.launch).kernel != Kernel::flat)
      choose_kernel(target, settings.launch, why_no_child_grids(gpu), observer);
    target.gpu_uuids.push_back(found.gpus[gpu].uuid);
    target.architectures.push_back(found.gpus[gpu].architecture);
    target.shared_bytes = std::min(target.shared_bytes, found.gpus[gpu].shared_bytes);
    target.free_gpu_bytes = std::min(target.free_gpu_bytes, free_gpu_memory(gpu));
  }
  target.name = found.gpus[target.gpus[0]].name;
  target.multiprocessors = found.gpus[target.gpus[0]].multiprocessors;
  return target;
}

}  // namespace tomonest
