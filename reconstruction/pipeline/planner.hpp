#pragma once

#include "reconstruction/interfaces/traffic.hpp"
#include "reconstruction/pipeline/pipeline.hpp"

namespace tomonest {

struct Budgets {
  /// As in Settings: 0 takes a share of what is free.
  Index host_memory = 0;
  Index gpu_memory = 0;
  /// What the process spends of the first on tables that all of its workers share.
  Index shared_bytes = 0;
};

/// Picks the fastest plan that fits. If none does, throws an error that gives the least budget that would.
/// `pipeline` stands for that of each of the target's workers.
Plan plan_sweep(const Pipeline& pipeline, const Traffic& traffic, const Target& target, const Budgets& budgets,
                const Assignment& assignment);

/// The same, with nothing in place of the error.
std::optional<Plan> plan_sweep_if_it_fits(const Pipeline& pipeline, const Traffic& traffic, const Target& target,
                                          const Budgets& budgets, const Assignment& assignment);

/// `given`, or if that is 0, the share of the host's `free` memory that each of its `processes` takes.
Index host_budget(Index given, Index free, int processes);

}  // namespace tomonest
