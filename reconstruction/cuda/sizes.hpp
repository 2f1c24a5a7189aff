#pragma once

#include <algorithm>
#include <bit>

#include "reconstruction/pipeline/problem.hpp"

// The sizes of the GPU's buffers, free of CUDA so that plans can be made and tested anywhere.
namespace tomonest::cuda {

inline constexpr Index kMaxLayers = 2048;
/// A block's child sums the views in groups of this many, counted from the scan's first view, and then adds the groups
/// in order. Its batches are multiples of it.
inline constexpr int kViewGroup = 8;
/// The views that a tile's child takes at once, and that a block's child stages at once. They fit one texture.
inline constexpr int kViewChunk = kMaxLayers / kMaxLevels;

/// A launch costs a block far more than its work does, so it takes all the views that it can.
constexpr Index max_batch(Kernel kernel) { return kernel == Kernel::blocks ? 16 * kViewChunk : kViewChunk; }

/// The row pairs in one FFT call. cuFFT repeats bit for bit only with one batch size, so it follows from the scan
/// alone.
inline Index fft_pairs(const Problem& problem) {
  const Index all = problem.projector.view_count() * ceil_div(problem.projector.rows, 2);
  return std::clamp<Index>(all / 16, 1, std::max<Index>(16 * kMiB / (2 * kFloatBytes * problem.layout.length), 1));
}

inline Index fft_bytes(const Problem& problem) { return fft_pairs(problem) * problem.layout.length * 2 * kFloatBytes; }

/// One view's texture memory. Arrays are stored in blocks of 64 bytes by up to 128 rows.
inline Index texture_bytes(Sampling sampling, const Packing& packing, Index columns, Index rows) {
  const bool packed = sampling == Sampling::packed;
  const Index height = packed ? rows + 2 * Index{packing.reach} : rows;
  const Index block = std::clamp<Index>(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(height))), 8, 128);
  return round_up(columns * (packed ? 8 : 4), 64) * round_up(height, block) * (packed ? packing.levels.count : 1);
}

}  // namespace tomonest::cuda
