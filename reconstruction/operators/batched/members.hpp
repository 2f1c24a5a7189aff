#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/core/index.hpp"

// The members of a batch share their weights, so a kernel finds each weight once for several of them. No sum depends on
// the batch that its member is in.
namespace tomonest::batched {

/// One element of four consecutive members: a group.
struct alignas(16) Members {
  static constexpr int kCount = 4;
  std::array<float, kCount> of{};

  TOMONEST_HOST_DEVICE void add(float weight, Members values) {
    for (int m = 0; m < kCount; ++m) of[m] = fmaf(weight, values.of[m], of[m]);
  }
};

constexpr Index groups_of(Index members) { return ceil_div(members, Members::kCount); }

/// Dense arrays of one size, one after another, in one device's memory. It owns none of them.
template <class Float>
struct Batch {
  Float* first = nullptr;
  /// In each member.
  Index floats = 0;
  Index count = 0;

  /// Members past the last are zero.
  TOMONEST_HOST_DEVICE Members load(Index group, Index element) const {
    Members values;
    for (int m = 0; m < Members::kCount; ++m) {
      const Index member = group * Members::kCount + m;
      if (member < count) values.of[m] = first[member * floats + element];
    }
    return values;
  }

  TOMONEST_HOST_DEVICE void store(Index group, Index element, const Members& values, float factor = 1) const {
    for (int m = 0; m < Members::kCount; ++m) {
      const Index member = group * Members::kCount + m;
      if (member < count) first[member * floats + element] = factor * values.of[m];
    }
  }
};
using Input = Batch<const float>;
using Output = Batch<float>;

inline Input as_input(const Output& batch) { return {batch.first, batch.floats, batch.count}; }

/// A kernel is called once for each place within an extent, and sets the elements that belong to that place alone. Its
/// `kBlock` is the extent of a GPU's thread block along i and j.
struct Place {
  int i = 0;
  Index j = 0;
  int k = 0;
  Index group = 0;
};
using BlockShape = std::array<int, 2>;

/// The weight of linear interpolation at a distance.
TOMONEST_HOST_DEVICE inline float tent(float distance) {
#ifdef __CUDA_ARCH__
  return __saturatef(1 - fabsf(distance));
#else
  return std::max(1 - fabsf(distance), 0.0F);
#endif
}

/// Whole numbers from `first` to `last`.
struct Span {
  int first, last;
};

/// Those from `low` to `high`, of the numbers from 0 to `count` - 1. It also takes those that rounding may have hidden.
TOMONEST_HOST_DEVICE inline Span span_between(float low, float high, int count) {
  constexpr float kSlack = 0.02F;
  const auto within = [&](float value) { return std::min(std::max(-1.0F, value), static_cast<float>(count)); };
  return {.first = std::max(static_cast<int>(ceilf(within(low - kSlack))), 0),
          .last = std::min(static_cast<int>(floorf(within(high + kSlack))), count - 1)};
}

}  // namespace tomonest::batched
