#pragma once

#include "reconstruction/device/budgets.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {

/// What a job asks of its devices, beside one sweep over all views.
struct Workload {
  /// The Stores to hold. Those that gain most from being near the device come first.
  std::vector<StoreShape> stores;
  /// The caller brings Stores of its own, which may lie anywhere.
  bool brings_stores = false;
  /// The adjoint's slabs are summed beside the Stores, to update those.
  bool updates_slabs = false;
  /// As `shares_for` takes it.
  Index row_margin = 0;
  /// The most views in one sweep; 0 for all.
  Index views = 0;
};

/// Picks the fastest plan that fits. `pipeline` stands for that of each of the target's workers.
std::optional<Plan> plan_if_it_fits(const Pipeline& pipeline, const Workload& workload, const Target& target,
                                    const Budgets& budgets, const Assignment& assignment);

/// The same. If none fits, it throws an error that gives the least budget that would.
Plan plan_sweep(const Pipeline& pipeline, const Workload& workload, const Target& target, const Budgets& budgets,
                const Assignment& assignment);

}  // namespace tomonest
