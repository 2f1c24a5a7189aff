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

/// One band of views and one slab, for either direction of the pair. Parents and children take it by value.
struct PillarTask {
  /// Along z it counts pillars, not slices.
  Box slab;
  std::array<int, 3> size;
  VoxelMask mask;
  /// The upright views, each with the texel row at which its window starts.
  const cuda::ViewMatrix* views;
  int view_count;
  /// In the scan.
  int first_view;
  /// Of each view's window, in texels.
  int columns, rows;
  /// A pillar's slices.
  int depth;
  /// As in PairPlan.
  bool dithered;
  /// The GPU has the larger of kPairSharedBytes.
  bool roomy;
  /// The power of two that brings the input into half floats' range.
  float scale;
  cuda::Counters* counters;
};

struct ProjectionTask : PillarTask {
  /// The slab's first slice.
  const float* voxels;
  /// By view, by pair of columns, and by row. A pair is added as one 64-bit integer, so the first may borrow from the
  /// second.
  int2* sums;
  /// The power of two that brings the sums into integers' range.
  float gain;
};

struct TransposeTask : PillarTask {
  float* voxels;
  /// Half floats: by view, by chunk of columns, and by row.
  uint4* texels;
  /// Otherwise the voxels are set, and not read.
  bool adds;
};

}  // namespace tomonest::strips
