#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/pixel_type.hpp"

namespace tomonest {

/// Some rows of each of some consecutive views.
struct Windows {
  Range views;
  /// One range for each of `views`.
  std::vector<Range> rows;

  Range of(Index view) const { return rows[view - views.begin]; }
  Index most_rows() const { return rows.empty() ? 0 : std::ranges::max(rows, {}, &Range::size).size(); }
};

/// The pixels of some windows, in one device's memory. It owns none of them.
struct Views {
  Windows windows;
  /// Column 0 of the first view's first row.
  std::byte* pixels = nullptr;
  PixelType type = PixelType::float32;
  Index view_bytes = 0;
  /// In pixels. Only the input of the CPU's projector has a `column_step` other than 1.
  Index row_step = 0;
  Index column_step = 1;

  /// Where the view's window starts.
  template <class Pixel = std::byte>
  Pixel* start_of(Index view) const {
    return reinterpret_cast<Pixel*>(pixels + (view - windows.views.begin) * view_bytes);
  }
};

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
