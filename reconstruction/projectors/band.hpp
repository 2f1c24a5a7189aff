#pragma once

#include "reconstruction/core/store.hpp"
#include "reconstruction/core/views.hpp"

namespace tomonest {

/// The same rows of some consecutive views, on one device.
struct Band {
  Range views, rows;
  Layers pixels;

  /// A batch whose views all have the same window.
  static Band of(const Views& batch) {
    return {.views = batch.windows.views,
            .rows = batch.windows.rows[0],
            .pixels = {.first = reinterpret_cast<float*>(batch.pixels), .step = batch.view_bytes / kFloatBytes}};
  }

  TOMONEST_HOST_DEVICE float* row(Index view, Index row, Index columns) const {
    return pixels.first + (view - views.begin) * pixels.step + (row - rows.begin) * columns;
  }
};

}  // namespace tomonest
