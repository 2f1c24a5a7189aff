#pragma once

#include "reconstruction/cuda/kernel_task.hpp"

namespace tomonest::cuda {

/// Filtered views on the device. Each holds `rows` rows from its window's first, less any that lie past the detector.
struct FilteredViews {
  const float* pixels = nullptr;
  Index view_floats = 0;
  int columns = 0;
  int rows = 0;
  int detector_rows = 0;
};

/// Queues the copy of `count` views to the first layers of a surface: as they are, or packed if `packing` is given.
void store_views(const FilteredViews& views, const ViewMatrix* matrices, int count, const Packing* packing,
                 cudaSurfaceObject_t surface, Counters* counters, cudaStream_t stream);

}  // namespace tomonest::cuda
