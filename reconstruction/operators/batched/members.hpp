#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/core/numerics.hpp"

// The members of a batch share their weights, so a kernel finds each weight once for several of them. No sum depends on
// the batch that its member is in.
namespace tomonest::batched {

/// One element of so many consecutive members: a group.
template <int kSize>
struct alignas(std::min(kSize, 4) * sizeof(float)) Group {
  static constexpr int kCount = kSize;
  std::array<float, kCount> of{};

  TOMONEST_HOST_DEVICE void add(float weight, Group values) {
    for (int m = 0; m < kCount; ++m) of[m] = fmaf(weight, values.of[m], of[m]);
  }
};
/// As many as a GPU loads in one instruction.
using Members = Group<4>;

constexpr Index groups_of(Index members) { return ceil_div(members, Members::kCount); }

/// Dense arrays of one size, one after another, in one device's memory. It owns none of them.
template <class Float>
struct Batch {
  Float* first = nullptr;
  /// In each member.
  Index floats = 0;
  Index count = 0;

  TOMONEST_HOST_DEVICE Float* member(Index number) const { return first + number * floats; }

  /// Members past the last are zero.
  template <int kCount = Members::kCount>
  TOMONEST_HOST_DEVICE Group<kCount> load(Index group, Index element) const {
    Group<kCount> values;
    for (int m = 0; m < kCount; ++m) {
      if (kCount == 1 || group * kCount + m < count) values.of[m] = member(group * kCount + m)[element];
    }
    return values;
  }

  template <int kCount>
  TOMONEST_HOST_DEVICE void store(Index group, Index element, const Group<kCount>& values, float factor = 1) const {
    for (int m = 0; m < kCount; ++m) {
      if (group * kCount + m < count) member(group * kCount + m)[element] = factor * values.of[m];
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

/// Whether `number` is among those from 0 to `count` - 1.
constexpr bool is_among(int number, int count) { return static_cast<unsigned>(number) < static_cast<unsigned>(count); }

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
