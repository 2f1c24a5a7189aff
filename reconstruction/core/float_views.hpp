#pragma once

#include <cstddef>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// Float views as the rule of a step reads them, on either device. It owns nothing.
struct FloatViews {
  const std::byte* pixels = nullptr;
  Index view_bytes = 0;
  Index first_view = 0;
  /// One for each view.
  const Range* windows = nullptr;
  int columns = 0;

  /// Column 0 of a row that the view's window holds.
  TOMONEST_HOST_DEVICE const float* row(Index view, int row) const {
    const Index slot = view - first_view;
    return reinterpret_cast<const float*>(pixels + slot * view_bytes) + (row - windows[slot].begin) * columns;
  }
};

/// The nearest of the numbers from 0 to `count` - 1.
constexpr int nearest_in(int number, int count) { return number < 0 ? 0 : number < count ? number : count - 1; }

}  // namespace tomonest
