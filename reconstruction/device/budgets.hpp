#pragma once

#include "reconstruction/core/memory.hpp"
#include "reconstruction/device/target.hpp"

namespace tomonest {

/// The part of a job that one sweep does, and who else is at work.
struct Assignment {
  /// The slices still to do. All of them when absent.
  std::optional<std::vector<Range>> slices;
  /// The processes that share these slices, this one's number among them, and how many of them are on this machine.
  int processes = 1;
  int rank = 0;
  int local_processes = 1;
  /// Slices a slab, where processes must agree on it. 0 leaves the choice to the plan.
  Index depth = 0;
  /// The processes that use this one's GPU, itself among them. 0 stands for all on this machine.
  int gpu_processes = 0;
  /// What the caller holds on the GPU for each worker. It counts against the budget.
  Index held_gpu_bytes = 0;
};

struct Budgets {
  /// As in Settings: 0 takes a share of what is free.
  Index host_memory = 0;
  Index gpu_memory = 0;
  /// What the process spends of the first on tables that all of its workers share.
  Index shared_bytes = 0;

  /// For the process on the host, and for one worker on its GPU.
  Memory allowed(const Target& target, const Assignment& assignment) const;
  /// Throws the error for a job that needs more than is allowed, even at its leanest.
  [[noreturn]] void refuse(Memory needed, Memory allowed, const Target& target) const;
};

/// `given`, or if that is 0, the share of the host's `free` memory that each of its `processes` takes.
Index host_budget(Index given, Index free, int processes);

}  // namespace tomonest
