#include "reconstruction/pipeline/target.hpp"

#include <fmt/format.h>

#include <limits>

#include "reconstruction/cpu/backproject.hpp"
#include "reconstruction/cuda/gpu.hpp"
#include "reconstruction/host_buffer.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest {
namespace {

std::string why_not_packed(const Packing& packing) {
  if (!packing.inaccuracy.empty()) return "packed would be less accurate: " + packing.inaccuracy;
  return packing.faster ? "" : "packed would be slower for a volume this small";
}

}  // namespace

void choose_sampling(Target& target, Sampling wanted, const Packing& packing, const Observer& observer) {
  target.sampling = wanted;
  if (wanted == Sampling::automatic) {
    target.sampling_note = why_not_packed(packing);
    target.sampling = target.sampling_note.empty() ? Sampling::packed : Sampling::bilinear;
  } else if (wanted == Sampling::packed && !packing.usable) {
    throw InputError("reconstruction.sampling",
                     "sampling: packed cannot serve this geometry (" + packing.inaccuracy + "); use auto or bilinear");
  } else if (wanted == Sampling::packed && !packing.inaccuracy.empty()) {
    observer.warn("sampling: packed is less accurate than bilinear here: " + packing.inaccuracy);
  }
}

Target choose_target(const Settings& settings, const Packing& packing, const Observer& observer, int local_rank) {
  Target target;
  target.free_host_bytes = available_host_memory();
  const GpuSurvey found = settings.device == Device::cpu ? GpuSurvey{} : find_gpus();
  if (found.gpus.empty()) {
    if (settings.device == Device::cuda) throw MachineError("device: no GPU can be used: " + found.why_none);
    if (settings.device == Device::automatic) {
      observer.warn("running on the CPU: " + found.why_none + " (set device: cpu to silence this)");
    }
    const bool gpu_sampling = settings.sampling == Sampling::packed || settings.sampling == Sampling::bilinear;
    if (gpu_sampling || settings.launch.kernel != Kernel::tiles || settings.launch.writes != Writes::partitioned) {
      observer.warn("kernel, writes and sampling apply to a GPU; the CPU has one kernel, which samples exactly");
    }
    target.name = fmt::format("{} threads, {}", thread_count(), cpu::instruction_set());
    return target;
  }

  const auto count = static_cast<int>(found.gpus.size());
  target.device = Device::cuda;
  target.gpus = settings.gpus.empty() ? std::vector{local_rank % count} : settings.gpus;
  target.free_gpu_bytes = std::numeric_limits<Index>::max();
  for (const int gpu : target.gpus) {
    if (gpu < 0 || gpu >= count) {
      throw MachineError(fmt::format("device: there is no GPU {}; this machine has {}", gpu, count));
    }
    target.free_gpu_bytes = std::min(target.free_gpu_bytes, free_gpu_memory(gpu));
  }
  target.name = found.gpus[target.gpus[0]].name;
  target.multiprocessors = found.gpus[target.gpus[0]].multiprocessors;
  choose_sampling(target, settings.sampling, packing, observer);
  return target;
}

}  // namespace tomonest
