#include "reconstruction/device/target.hpp"

#include <fmt/format.h>

#include <limits>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/gpu.hpp"
#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/projectors/cpu/backproject.hpp"
#include "reconstruction/projectors/cuda/parts.hpp"
#include "reconstruction/projectors/strips/plan.hpp"

namespace tomonest {
namespace {

std::string why_not_packed(const Packing& packing) {
  if (!packing.inaccuracy.empty()) return "packed would be less accurate: " + packing.inaccuracy;
  return packing.faster ? "" : "packed would be slower for a volume this small";
}

/// Over the whole volume, so that no budget changes the answer.
bool are_strips_faster(const Target& target, const SystemGeometry& geometry, const strips::Plan& plan) {
  const Capacity whole{.views = std::min<Index>(geometry.view_count(), cuda::kViewChunk),
                       .rows = footprint_of(geometry, geometry.grid.box().z, plan.margin).rows,
                       .slices = geometry.grid.size[2]};
  const cuda::GpuShare share{.multiprocessors = target.multiprocessors};
  const double other = cuda::make_body(target.sampling, geometry, {}, share)->seconds(whole);
  return std::all_of(target.architectures.begin(), target.architectures.end(), [&](int architecture) {
    return share.scaled(plan.seconds(whole, target.multiprocessors, architecture)) < other;
  });
}

std::string why_not_strips(const Target& target, const SystemGeometry& geometry) {
  if (std::string why = why_too_old_for_strips(target); !why.empty()) return why;
  const strips::Plan plan = strips::plan_for(geometry, target.shared_bytes);
  if (!plan.inaccuracy.empty()) return "strips would be less accurate: " + plan.inaccuracy;
  return are_strips_faster(target, geometry, plan) ? "" : "strips would be slower for this volume on this GPU";
}

}  // namespace

std::string why_too_old_for_strips(const Target& target) {
  const int oldest = *std::min_element(target.architectures.begin(), target.architectures.end());
  if (oldest >= strips::kFirstArchitecture) return "";
  return fmt::format("strips need a GPU of sm_{} or later, and this is sm_{}", strips::kFirstArchitecture, oldest);
}

cuda::GpuShare gpu_share(const Target& target, int worker) {
  cuda::GpuShare share{.gpu = target.gpus.at(worker),
                       .multiprocessors = target.multiprocessors,
                       .workers = target.workers_per_gpu(),
                       .shared_bytes = target.shared_bytes};
  if (!target.architectures.empty()) share.architecture = target.architectures.at(worker);
  return share;
}

void consider_strips(Target& target, const Settings& settings, const SystemGeometry& geometry,
                     const Observer& observer) {
  if (settings.sampling == Sampling::strips) {
    if (const std::string why = why_too_old_for_strips(target); !why.empty())
      throw MachineError("sampling: " + why + "; use auto");
    const strips::Plan plan = strips::plan_for(geometry, target.shared_bytes);
    strips::require_usable(plan, settings.launch.kernel);
    if (!plan.inaccuracy.empty())
      observer.warn("sampling: strips is less accurate than exact here: " + plan.inaccuracy);
  } else if (settings.sampling == Sampling::automatic && settings.launch.kernel != Kernel::blocks) {
    const std::string why = why_not_strips(target, geometry);
    if (why.empty()) target.sampling = Sampling::strips;
    target.sampling_note = why.empty() || target.sampling_note.empty() ? why : why + "; " + target.sampling_note;
  }
}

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

Target choose_target(const Settings& settings, const Packing& packing, const Observer& observer, int local_rank) {
  Target target;
  target.free_host_bytes = available_host_memory();
  const GpuSurvey found = settings.device == Device::cpu ? GpuSurvey{} : find_gpus();
  if (found.gpus.empty()) {
    if (settings.device == Device::cuda) throw MachineError("device: no GPU can be used: " + found.why_none);
    if (settings.device == Device::automatic) {
      observer.warn("running on the CPU: " + found.why_none + " (set device: cpu to silence this)");
    }
    const bool gpu_sampling = settings.sampling != Sampling::automatic && settings.sampling != Sampling::exact;
    if (gpu_sampling || settings.launch.kernel != Kernel::tiles || settings.launch.writes != Writes::partitioned) {
      observer.warn("kernel, writes and sampling apply to a GPU; the CPU has one kernel, which samples exactly");
    }
    target.name = fmt::format("{} threads, {}", thread_count(), cpu::instruction_set());
    return target;
  }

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
  choose_sampling(target, settings.sampling, packing, observer);
  return target;
}

}  // namespace tomonest
