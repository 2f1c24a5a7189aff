#pragma once

#include <algorithm>
#include <bit>

#include "reconstruction/core/settings.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/projectors/packed/packing.hpp"

// The sizes of the GPU's cells and buffers. They need no CUDA header.
namespace tomonest {

/// What one child grid owns with `kernel: tiles`, and with `kernel: blocks`.
inline constexpr CellShape kTile{256, 256, Index{4} * kRun};
inline constexpr CellShape kBlock{4, 4, 2};

/// Those of the H100, on which the parts' costs were measured. Other GPUs' costs are scaled by their own count.
inline constexpr int kH100Multiprocessors = 132;
inline constexpr Index kH100SharedBytes = Index{227} * 1024;

}  // namespace tomonest

namespace tomonest::cuda {

/// The most layers that CUDA allows a texture.
inline constexpr Index kMaxLayers = 2048;
/// A block's child sums the views in groups of this many, counted from the scan's first view, and then adds the groups
/// in order. Its batches are multiples of it.
inline constexpr int kViewGroup = 8;
/// The views that a tile's child takes at once, and that a block's child stages at once. They fit one texture.
inline constexpr int kViewChunk = kMaxLayers / kMaxLevels;

/// The batches that the host may have queued at one time, where their raw rows have room. Reading then gains a lead
/// while no slab is being written, and spends it while one is.
inline constexpr int kQueuedBatches = 4;

/// The thread blocks among which `writes: atomic` shares out the views of a tile's voxel.
inline constexpr int kTileShares = 4;

/// A launch costs a block far more than its work does, so it takes all the views that it can.
constexpr Index max_batch(Kernel kernel) { return kernel == Kernel::blocks ? 16 * kViewChunk : kViewChunk; }

/// The row pairs in one FFT call. cuFFT repeats bit for bit only with one batch size, so it follows from the scan
/// alone.
inline Index fft_pairs(Index views, Index rows, Index length) {
  // A call's rows stay in the L2 cache from one kernel to the next.
  constexpr Index kMostBytes = 16 * kMiB;
  // A call always takes all of its rows, so a small scan is cut into this many calls to waste little on the last.
  constexpr Index kFewestCalls = 16;
  const Index most = std::max<Index>(kMostBytes / (2 * kFloatBytes * length), 1);
  return std::clamp<Index>(views * ceil_div(rows, 2) / kFewestCalls, 1, most);
}

/// One layer of a texture. Arrays are stored in blocks of 64 bytes by 8 to 128 rows.
inline Index layer_bytes(Index row_bytes, Index rows) {
  const Index block = std::clamp<Index>(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(rows))), 8, 128);
  return round_up(row_bytes, 64) * round_up(rows, block);
}

/// The layers of one packed view, whose texels are four half floats.
inline Index packed_view_bytes(const Packing& packing, Index columns, Index rows) {
  constexpr Index kTexelBytes = 8;
  return packing.levels.count * layer_bytes(columns * kTexelBytes, rows + 2 * Index{packing.reach});
}

}  // namespace tomonest::cuda
