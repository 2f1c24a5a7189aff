#pragma once

#include <algorithm>
#include <array>

#include "reconstruction/core/tiling.hpp"

// The sizes of the strips' kernel. They need no CUDA header. docs/sampling.md explains the method.
namespace tomonest::strips {

/// As in sm_80, the first with `mma.m16n8k16` and `cp.async`.
inline constexpr int kFirstArchitecture = 80;

/// A patch is a square of voxel columns, which are the 16 rows of a matrix product.
inline constexpr int kPatchSide = 4;
/// A warp owns this many patches, side by side along x.
inline constexpr int kWarpPatches = 4;
inline constexpr int kWarpsAlongX = 2;
inline constexpr int kWarpsAlongY = 6;
inline constexpr int kWarps = kWarpsAlongX * kWarpsAlongY;
/// A thread block owns a brick of this many voxel columns, which share one strip of each view.
inline constexpr int kBrickX = kWarpsAlongX * kWarpPatches * kPatchSide;
inline constexpr int kBrickY = kWarpsAlongY * kPatchSide;
/// The half floats in 16 bytes, which one thread copies. A window of a matrix product is as wide.
inline constexpr int kChunk = 8;
/// The pairs of views that a warp describes at one time.
inline constexpr int kDescribed = 16;
/// A strip reaches this much farther than its brick's corners, in texels and in its own rows, because a patch takes its
/// voxels' places as linear.
inline constexpr float kSlack = 0.5F;
/// An upright view's rows from one row of a strip to the next, on the axis. A strip takes the nearest.
inline constexpr int kOversampling = 4;
/// More views at a time would spill the strips that neighbouring bricks share out of the L2 cache.
inline constexpr int kMostBatch = 256;
/// The rows of a strip that one slice of a patch may sample. That is enough for rays that rise by 60 degrees.
inline constexpr int kMostTaps = 10;
/// The pairs of strips that a brick holds at one time. Half of them are on their way.
inline constexpr int kFewestStages = 2;
inline constexpr int kMostStages = 6;

/// On a helix, this many runs of a patch share their weights. Two patches could not: a level would ripple by 0.2%.
constexpr int runs_weighed(int run) { return run > 3 ? 1 : run == 3 ? 2 : 4; }

/// The consecutive slices that a thread may sum. Being odd, they put a warp's loads in different banks.
inline constexpr std::array kRuns{7, 5, 3, 1};

// Where all rays are level, a brick's slices share their weights exactly, and it has a kernel of its own.
inline constexpr int kLevelSide = 32;
inline constexpr int kLevelDepth = 2 * kChunk;
/// Its warps, each of which copies one view of a round.
inline constexpr int kLevelWarps = 8;
inline constexpr int kMostLevelBatch = 512;

enum class Form {
  /// A strip has one row for each slice.
  plain,
  /// It has two, for voxels that are coarser than the pixels.
  fine,
  /// As `plain`, and its voxels have weights of their own.
  helical,
  level
};

constexpr int rows_per_slice(Form form) { return form == Form::fine ? 2 : 1; }

/// A thread block's shared memory starts with its tables. Each warp's notes follow, and then the strips.
constexpr int tables_bytes(Form form) {
  return 16 * (form == Form::level ? kMostLevelBatch : kMostBatch + 32 + kMostStages + kWarps * kWarpPatches + 3);
}
constexpr int notes_bytes(Form form) {
  if (form == Form::level) return kLevelWarps * 32 * 40;
  return kWarps * kDescribed * (form == Form::helical ? 96 + 132 : 96);
}

/// Before the first view and after the last, a warp passes its voxels through this much of the notes and the strips.
inline constexpr int kPassageBytes = 5248;

/// One compiled kernel, and the room for its strips.
struct Shape {
  Form form = Form::plain;
  /// One of kRuns, unless it is level.
  int run = 0;
  /// A strip is stored in lines, each with the rows of one slice. `columns` is that of a row.
  int columns = 0;
  int lines = 0;
  int stages = 0;
  /// The level bricks that one thread block sums: 1 or 2.
  int groups = 1;

  /// A brick's slices. A matrix product has 8 columns, each with a run of its own.
  constexpr int depth() const { return form == Form::level ? kLevelDepth : 8 * run; }
  /// An odd number of chunks, which puts a warp's loads in different banks.
  constexpr int line_bytes() const { return 2 * kChunk * (rows_per_slice(form) * columns / kChunk | 1); }
  constexpr int strip_bytes() const { return form == Form::level ? 2 * columns * kLevelDepth : lines * line_bytes(); }
  constexpr int shared_bytes() const {
    if (form == Form::level) return groups * (tables_bytes(form) + notes_bytes(form) + 2 * kLevelWarps * strip_bytes());
    return tables_bytes(form) + std::max(notes_bytes(form) + 2 * stages * strip_bytes(), int{kWarps} * kPassageBytes);
  }
  constexpr CellShape brick() const {
    return form == Form::level ? CellShape{kLevelSide, kLevelSide, depth()} : CellShape{kBrickX, kBrickY, depth()};
  }
  /// What one child grid owns.
  constexpr CellShape tile() const {
    return {(form == Form::level ? 16 : 8) * brick().x, (form == Form::level ? 16 : 10) * brick().y, depth()};
  }
};

/// The projector pair holds a pillar of voxels at a time, which meets each view in one strip.
inline constexpr int kPillarSide = 16;
inline constexpr int kMostPillarDepth = 72;
/// A strip has a sample for each slice of its pillar, and this many more for rays that rise or fall across the pillar.
inline constexpr int kExtraSamples = 8;
/// The most texels that a pillar spans. Its strip is made of the whole chunks that hold them.
inline constexpr int kStripColumns = 32;
/// The most texel rows within one sample of another, on both sides.
inline constexpr int kMostRowTaps = 4;
/// The views of one launch. The sums of more would spill out of the L2 cache.
inline constexpr int kMostPillarViews = 128;
/// The forward projection may add zeros to so many pairs of sums after the last window.
inline constexpr int kSpareSums = 96;
/// The shared memory that every GPU with strips gives a thread block, and that which the pair's larger blocks need.
inline constexpr std::array kPairSharedBytes{99 * 1024, 144 * 1024};
/// The most that a ray may rise for a step along x and one along y. It then rises by one slice across a patch,
/// so that no voxel is extrapolated by over half a slice.
inline constexpr float kMostRise = 1.0F / (kPatchSide - 1);

}  // namespace tomonest::strips
