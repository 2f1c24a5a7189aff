#pragma once

#include <array>

#include "reconstruction/projectors/cuda/task.hpp"
#include "reconstruction/projectors/strips/shapes.hpp"

namespace tomonest::strips {

/// A batch as `sampling: strips` reads it: windows of upright views, in chunks of eight half floats.
struct UprightViews {
  void* texels;
  /// For each view, the bits of its largest value, if that is too large for half floats.
  const unsigned* peaks;
  /// Level views have a chunk for each column of every eight slices: `rows` counts those eights, from `first_slice` on.
  int chunks, row_bytes, rows, first_slice;
  /// The batch's first, in the scan.
  int first_view;
  /// The thread blocks that share a voxel's views. If there are several, they add atomically.
  int shares;
  /// What a sum of 1 stands for. It is a power of two.
  float unit;
};

/// Its `views` and its `extent` describe the upright views.
struct StripTask : cuda::BackprojectTask {
  UprightViews upright;
  Shape shape;
  /// The bytes of a strip, and of each count of its lines. From a table, the latter are not worked out at each load.
  int strip_bytes;
  std::array<int, kRuns[0] + kMostTaps> lines;
  /// On a helix. There is one for each of `views`.
  HelixWeights helix;
  const HelixView* helix_views;
};

/// One band of views and one slab of the forward projection. Parents and children take it by value.
struct ProjectionTask {
  /// The slab's first slice.
  const float* voxels;
  /// Along z it counts pillars, not slices.
  Box slab;
  std::array<int, 3> size;
  VoxelMask mask;
  /// The upright views, each with the texel row at which its window starts.
  const cuda::ViewMatrix* views;
  int view_count;
  /// In the scan.
  int first_view;
  /// The windows' sums. Two neighbours are added as one 64-bit integer, so the first may borrow from the second.
  int2* sums;
  int columns, rows;
  /// A pillar's slices, and a thread block's pillars: 1 or 2.
  int depth, pillars;
  /// As in PairPlan.
  bool dithered;
  /// Powers of two: that which brings voxels into half floats' range, and that which brings their sums into integers'.
  float scale, gain;
  cuda::Counters* counters;
};

}  // namespace tomonest::strips
