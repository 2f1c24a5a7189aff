#include "reconstruction/device/budgets.hpp"

#include <fmt/format.h>

namespace tomonest {
namespace {

/// Of the free memory, for a budget that is not given. The host also needs room for the page cache, and a GPU for
/// CUDA's own allocations.
constexpr double kHostShare = 0.5;
constexpr double kGpuShare = 0.8;

Index budget_of(Index given, Index free, double share, int processes) {
  return given > 0 ? given : static_cast<Index>(share * static_cast<double>(free)) / processes;
}

}  // namespace

Memory Budgets::allowed(const Target& target, const Assignment& assignment) const {
  const int sharers = assignment.gpu_processes > 0 ? assignment.gpu_processes : assignment.local_processes;
  return {.host = host_budget(host_memory, target.free_host_bytes, assignment.local_processes),
          .gpu = budget_of(gpu_memory, target.free_gpu_bytes, kGpuShare, sharers) / target.workers_per_gpu()};
}

void Budgets::refuse(Memory needed, Memory allowed, const Target& target) const {
  const bool host = needed.host > allowed.host;
  const Index given = host ? host_memory : gpu_memory;
  const Index least = ceil_div(host ? needed.host : needed.gpu * target.workers_per_gpu(), kMiB);
  const std::string key = host ? "host_memory" : "gpu_memory";
  if (given > 0) {
    throw InputError(
        "reconstruction." + key,
        fmt::format("{} of {} is too small for this job; it needs at least {} MiB", key, format_bytes(given), least));
  }
  throw MachineError(fmt::format("this job needs at least {} MiB of {}, but only {} can be spared", least, key,
                                 format_bytes(host ? allowed.host : allowed.gpu)));
}

Index host_budget(Index given, Index free, int processes) { return budget_of(given, free, kHostShare, processes); }

}  // namespace tomonest
