#pragma once

#include "reconstruction/projectors/strips/task.hpp"
#include "reconstruction/projectors/strips/upright.hpp"
#include "reconstruction/projectors/texture/store.hpp"
#include "reconstruction/projectors/texture/task.hpp"

namespace tomonest::strips {

/// What the first pass needs of a view, beside its matrix.
struct ViewToResample {
  PixelsFromTexels pixels;
  /// The view's weight, less what the kernel applies.
  float gain = 1;
  /// The upright view's row at which its window starts.
  int first_texel_row = 0;
};

/// The first pass. All pointers are to the device.
struct Resampling {
  const ViewToResample* views = nullptr;
  /// Of Taps. `column_taps` is null unless views are sheared.
  const float4* row_taps = nullptr;
  const float4* column_taps = nullptr;
  /// Of each window in the texture.
  int window_rows = 0;
  bool distance_weighted = false;
  bool level = false;
};

/// For sheared views, it takes the place of `store_plain`. Each row is resampled at the upright view's `columns`.
void store_sheared(const cuda::FilteredViews& views, const cuda::ViewMatrix* matrices, int count,
                   const Resampling& resampling, int columns, cudaSurfaceObject_t surface, cuda::Counters* counters,
                   cudaStream_t stream);

/// Queues the pass that reads the task's texture, with its matrices, and fills `upright`.
void resample(const cuda::TextureTask& task, const Resampling& resampling, const UprightViews& upright,
              cudaStream_t stream);

}  // namespace tomonest::strips
