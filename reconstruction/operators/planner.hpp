#pragma once

#include "reconstruction/device/traffic.hpp"
#include "reconstruction/operators/budgets.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {

/// Picks the fastest plan that fits. If none does, throws an error that gives the least budget that would.
/// `pipeline` stands for that of each of the target's workers.
Plan plan_sweep(const Pipeline& pipeline, const Traffic& traffic, const Target& target, const Budgets& budgets,
                const Assignment& assignment);

/// The same, with nothing in place of the error.
std::optional<Plan> plan_sweep_if_it_fits(const Pipeline& pipeline, const Traffic& traffic, const Target& target,
                                          const Budgets& budgets, const Assignment& assignment);

}  // namespace tomonest
