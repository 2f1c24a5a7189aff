#pragma once

#include <cstring>
#include <type_traits>

#include "reconstruction/core/cluster.hpp"
#include "reconstruction/core/store.hpp"

namespace tomonest {

/// Every process's value, by rank.
template <class Value>
std::vector<Value> values_of_all(Cluster& cluster, const Value& own) {
  static_assert(std::is_trivially_copyable_v<Value>);
  std::vector<Value> all;
  for (const std::string& bytes : cluster.exchange({reinterpret_cast<const char*>(&own), sizeof(own)}))
    std::memcpy(&all.emplace_back(), bytes.data(), sizeof(Value));
  return all;
}

/// What `receive_from_others` takes of the host's memory.
inline constexpr Index kExchangeBytes = 2 * kStretchFloats * kFloatBytes;

/// Fills what other processes own of the box `wanted` of `to`. Each gives its `own` box of `from`, and no two own the
/// same float. The two Stores may be one. All processes call it, once their devices have done with both.
void receive_from_others(Cluster& cluster, const Store& from, const Box& own, const Store& to, const Box& wanted);

}  // namespace tomonest
