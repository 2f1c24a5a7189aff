#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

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

}  // namespace tomonest
