#pragma once

#include "reconstruction/projectors/packed/packing.hpp"
#include "reconstruction/projectors/texture/store.hpp"
#include "reconstruction/projectors/texture/task.hpp"

namespace tomonest::cuda {

struct PackedTask : TextureTask {
  /// As in Packing.
  LevelScale levels;
  float anchor;
};

/// Queues the packing of `count` views into the first layers of a surface. A view with a peak is scaled down, and the
/// weight in its matrix up.
void store_packed(const FilteredViews& views, const ViewMatrix* matrices, int count, const Packing& packing,
                  cudaSurfaceObject_t surface, Counters* counters, cudaStream_t stream);

}  // namespace tomonest::cuda
