#include "reconstruction/operators/pairs.hpp"

#include <fmt/format.h>

#include "reconstruction/projectors/cpu/joseph.hpp"
#include "reconstruction/projectors/cuda/parts.hpp"
#include "reconstruction/projectors/strips/pair_plan.hpp"

namespace tomonest {
namespace {

std::string why_not_strips(const RayGeometry& geometry, const Target& target, bool bears_strips) {
  if (!bears_strips) return "strips are not an exact pair";
  if (std::string why = why_too_old_for_strips(target); !why.empty()) return why;
  const std::string inaccuracy = strips::pair_plan_for(geometry, target.shared_bytes).inaccuracy;
  return inaccuracy.empty() ? "" : "strips would be less accurate: " + inaccuracy;
}

void check_strips(const RayGeometry& geometry, const Target& target, const Observer& observer) {
  if (const std::string why = why_too_old_for_strips(target); !why.empty())
    throw MachineError("sampling: " + why + "; use auto");
  const strips::PairPlan plan = strips::pair_plan_for(geometry, target.shared_bytes);
  if (!plan.usable) {
    throw InputError("reconstruction.sampling",
                     "sampling: strips cannot serve this geometry (" + plan.inaccuracy + "); use auto or exact");
  }
  if (!plan.inaccuracy.empty()) observer.warn("sampling: strips is less accurate than exact here: " + plan.inaccuracy);
}

}  // namespace

Target choose_pair(const RayGeometry& geometry, const Settings& settings, bool bears_strips, const Observer& observer,
                   int local_rank) {
  Settings wanted = settings;
  if (wanted.sampling == Sampling::packed || wanted.sampling == Sampling::bilinear) {
    observer.warn(fmt::format("sampling: {} has no forward projection, so auto is used", name_of(wanted.sampling)));
    wanted.sampling = Sampling::automatic;
  }
  Target target = choose_target(wanted, {}, observer, local_rank);
  if (target.device != Device::cuda) return target;
  target.sampling = wanted.sampling;
  target.sampling_note.clear();
  if (wanted.sampling == Sampling::strips) check_strips(geometry, target, observer);
  if (wanted.sampling == Sampling::automatic) {
    target.sampling_note = why_not_strips(geometry, target, bears_strips);
    target.sampling = target.sampling_note.empty() ? Sampling::strips : Sampling::exact;
  }
  return target;
}

Launch repeatable(Launch launch) {
  if (launch.kernel == Kernel::blocks) launch.kernel = Kernel::tiles;
  launch.writes = Writes::partitioned;
  return launch;
}

std::vector<std::unique_ptr<ProjectorPair>> make_pairs(const RayGeometry& geometry, const Target& target,
                                                       const Launch& launch, const Observer& observer) {
  std::vector<std::unique_ptr<ProjectorPair>> pairs;
  for (int worker = 0; worker < target.workers(); ++worker) {
    pairs.push_back(target.device == Device::cuda
                        ? cuda::make_pair(target.sampling, geometry, repeatable(target.launch_for(launch)),
                                          gpu_share(target, worker))
                        : cpu::make_joseph(geometry, observer));
  }
  return pairs;
}

}  // namespace tomonest
