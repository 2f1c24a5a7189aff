#pragma once

#include "reconstruction/core/memory.hpp"
#include "reconstruction/operators/plan.hpp"

namespace tomonest {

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
