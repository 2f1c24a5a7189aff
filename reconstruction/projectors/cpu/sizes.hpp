#pragma once

#include "reconstruction/core/tiling.hpp"

namespace tomonest::cpu {

inline constexpr Index kMaxBatch = 256;
/// The voxels that a thread sums at one time.
inline constexpr CellShape kCell{16, 16, 256};
/// On a helix it is shallow, because it takes only the views that show it.
inline constexpr CellShape kHelixCell{16, 16, 32};
/// A grid of up to this many slices would leave most of a vector along z empty, so its vectors run along x.
inline constexpr CellShape kThinCell{64, 64, 4};

/// A filtered view, stored column by column so that the samples of z-neighbours are neighbours in memory.
/// The zeros around it let a vector load cross an edge unchecked.
struct ViewLayout {
  static constexpr Index kSideColumns = 2;
  static constexpr Index kEndRows = 48;
  /// Each column starts on a line of the cache.
  static constexpr Index kLineFloats = 16;

  Index columns = 0;
  Index rows = 0;

  constexpr Index pitch() const { return round_up(rows, kLineFloats) + 2 * kEndRows; }
  constexpr Index floats() const { return (columns + 2 * kSideColumns) * pitch(); }
  constexpr Index offset(Index column, Index row) const { return (column + kSideColumns) * pitch() + kEndRows + row; }
};

}  // namespace tomonest::cpu
