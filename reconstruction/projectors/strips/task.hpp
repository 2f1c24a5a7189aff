#pragma once

#include "reconstruction/projectors/cuda/task.hpp"

namespace tomonest::strips {

/// A batch as `sampling: strips` reads it: windows of upright views, in chunks of eight half floats.
struct UprightViews {
  void* texels;
  /// For each view, the bits of its largest value, if that is too large for half floats.
  const unsigned* peaks;
  int chunks, row_bytes, rows;
  /// The batch's first, in the scan.
  int first_view;
  /// An index of strips::kShapes.
  int shape;
  /// The thread blocks that share a voxel's views. If there are several, they add atomically.
  int shares;
  /// What a sum of 1 stands for. It is a power of two.
  float unit;
  /// The strips' phase changes from one pair of views to the next.
  bool dithered;
};

/// Its `views` and its `extent` describe the upright views.
struct StripTask : cuda::BackprojectTask {
  UprightViews upright;
};

}  // namespace tomonest::strips
