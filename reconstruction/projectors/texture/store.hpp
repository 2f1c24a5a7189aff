#pragma once

#include "reconstruction/projectors/cuda/task.hpp"

namespace tomonest::cuda {

/// Filtered views on the device. Each holds `rows` rows from its window's first, less any that lie past the detector.
struct FilteredViews {
  const float* pixels = nullptr;
  Index view_floats = 0;
  int columns = 0;
  int rows = 0;
  int detector_rows = 0;
  /// A power of two that the pixels are multiplied by.
  float scale = 1;
  /// If not null, a zero for each view. A view that is too large for half floats leaves its peak there.
  unsigned* peaks = nullptr;
};

/// Queues a search of `count` whole views for the largest size of a pixel, and raises `peak` to its bits.
void find_peak(const FilteredViews& views, int count, unsigned* peak, cudaStream_t stream);

/// Queues a search of `count` windows, which sets `views.peaks`.
void note_view_peaks(const FilteredViews& views, const ViewMatrix* matrices, int count, cudaStream_t stream);

/// Queues the copy of `count` views to the first layers of a surface. It sets `views.peaks`, if there are any.
void store_plain(const FilteredViews& views, const ViewMatrix* matrices, int count, cudaSurfaceObject_t surface,
                 Counters* counters, cudaStream_t stream);

}  // namespace tomonest::cuda
