#pragma once

#include <algorithm>
#include <bit>

#include "reconstruction/core/settings.hpp"
#include "reconstruction/core/tiling.hpp"

// The sizes of the GPU's cells and buffers. They need no CUDA header.
namespace tomonest {

/// What one child grid owns with `kernel: tiles`, and with `kernel: blocks`.
inline constexpr CellShape kTile{256, 256, Index{4} * kRun};
inline constexpr CellShape kBlock{4, 4, 2};

}  // namespace tomonest

namespace tomonest::cuda {

/// The most layers that CUDA allows a texture.
inline constexpr Index kMaxLayers = 2048;
/// A block's child sums the views in groups of this many, counted from the scan's first view, and then adds the groups
/// in order. Its batches are multiples of it.
inline constexpr int kViewGroup = 8;
/// The views that a tile's child takes at once, and that a block's child stages at once. They fit one texture.
inline constexpr int kViewChunk = 128;

/// The thread blocks among which `writes: atomic` shares out the views of a tile's voxel.
inline constexpr int kTileShares = 4;

/// A launch costs a block far more than its work does, so it takes all the views that it can.
constexpr Index max_batch(Kernel kernel) { return kernel == Kernel::blocks ? 16 * kViewChunk : kViewChunk; }

/// One layer of a texture. Arrays are stored in blocks of 64 bytes by 8 to 128 rows.
inline Index layer_bytes(Index row_bytes, Index rows) {
  const Index block = std::clamp<Index>(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(rows))), 8, 128);
  return round_up(row_bytes, 64) * round_up(rows, block);
}

}  // namespace tomonest::cuda
