#pragma once

#include "reconstruction/core/cluster.hpp"
#include "reconstruction/core/store.hpp"

namespace tomonest {

/// What `receive_from_others` takes of the host's memory.
inline constexpr Index kExchangeBytes = 2 * kStretchFloats * kFloatBytes;

/// Fills what other processes own of the box `wanted` of `to`. Each gives its `own` box of `from`, and no two own the
/// same float. The two Stores may be one. All processes call it, once their devices have done with both.
void receive_from_others(Cluster& cluster, const Store& from, const Box& own, const Store& to, const Box& wanted);

}  // namespace tomonest
