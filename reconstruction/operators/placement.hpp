#pragma once

#include "reconstruction/operators/plan.hpp"
#include "reconstruction/projectors/projector.hpp"

// Which floats of its Stores a process keeps, and where.
namespace tomonest {

/// For a process with so many `workers`. Its views' margins reach `row_margin` rows beyond the shadow of its slices, or
/// as far as the projector needs.
Shares shares_for(const SystemGeometry& geometry, const Projector::Limits& limits, Index workers,
                  const Assignment& assignment, Index row_margin);

/// What one device of the process needs to keep all layers of the Stores that are in steady use.
Index bytes_to_keep(const std::vector<StoreShape>& shapes, const Shares& shares);

/// Adds the Stores to a plan. In their order, they take the nearest room that the budget has left.
void place_stores(const std::vector<StoreShape>& shapes, Memory budget, Plan& plan);

}  // namespace tomonest
