#pragma once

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
/// The views that a brick sums between two barriers. Meanwhile it copies as many.
inline constexpr int kRound = 4;
/// The pairs of views that a warp describes at one time.
inline constexpr int kDescribed = 16;
/// A strip reaches this much farther than its brick's corners, in texels and in slices, because a patch takes its
/// voxels' places as linear.
inline constexpr float kSlack = 0.5F;
/// An upright view's rows from one slice to the next, on the axis. A strip takes the nearest.
inline constexpr int kOversampling = 4;
/// More views at a time would spill the strips that neighbouring bricks share out of the L2 cache.
inline constexpr Index kMostBatch = 256;

/// One compiled form of the kernel.
struct Shape {
  /// The consecutive slices that a thread sums. Being odd, it puts a warp's loads in different banks.
  int run = 0;
  /// The room for a strip. `columns` is an odd number of chunks, for the same reason.
  int columns = 0;
  int rows = 0;

  /// A brick's slices. A matrix product has 8 columns, each with a run of its own.
  constexpr int depth() const { return 8 * run; }
  constexpr int strip_bytes() const { return 2 * columns * rows; }
  constexpr int shared_bytes() const {
    constexpr int kNotesBytes = 48 + kDescribed * (8 + 32 + 16 * kWarpPatches);
    return 2 * kRound * strip_bytes() + kWarps * kNotesBytes + 32 * 16;
  }
  /// What one child grid owns.
  constexpr CellShape tile() const { return {Index{8} * kBrickX, Index{10} * kBrickY, depth()}; }
};

/// From the fastest to the most accurate. The second and the last need more than the 99 KiB of shared memory that the
/// smallest GPUs have.
inline constexpr std::array kShapes{
    Shape{.run = 7, .columns = 72, .rows = 68}, Shape{.run = 5, .columns = 104, .rows = 64},
    Shape{.run = 3, .columns = 104, .rows = 48}, Shape{.run = 1, .columns = 136, .rows = 36},
    Shape{.run = 1, .columns = 168, .rows = 52}};

/// The forward projection keeps a pillar of voxels in shared memory, and sums it into one strip for each view.
inline constexpr int kPillarSide = 16;
inline constexpr int kMostPillarDepth = 72;
/// A strip has a sample for each slice of its pillar, and this many more for rays that rise or fall across the pillar.
inline constexpr int kExtraSamples = 8;
inline constexpr int kStripColumns = 32;
/// The shared memory for one pillar, which every GPU that has strips offers, and for two.
inline constexpr std::array kPillarSharedBytes{99 * 1024, 165 * 1024};
/// The most that a ray may rise for a step along x and one along y. It then rises by one slice across a patch.
inline constexpr float kMostRise = 1.0F / (kPatchSide - 1);

}  // namespace tomonest::strips
