#pragma once

#include "reconstruction/projectors/cuda/task.cuh"
#include "reconstruction/projectors/strips/instructions.cuh"
#include "reconstruction/projectors/strips/task.hpp"

// The part of each view that a brick needs, and how it comes to shared memory. As in sample.cuh, each product is spelt
// out, so that all launchers' kernels agree to the bit.
namespace tomonest::strips {

using cuda::kWholeWarp;
using cuda::ViewMatrix;

/// A strip's rows are counted in these parts of an upright view's row.
inline constexpr int kRowBits = 12;

/// A brick, less its patches and slices beyond the grid. It does not depend on the slab.
struct Brick {
  /// From the grid's centre, as a view's matrix takes it.
  float3 centre;
  /// From the centre to the outermost voxels.
  float3 reach;

  __device__ Brick(const StripTask& task, int3 first, int depth) {
    const auto last = [](int first, int side, float middle, int step) {
      const int size = (static_cast<int>(2 * middle) + step) / step * step;
      return static_cast<float>(min(side, size - first) - 1);
    };
    reach = {last(first.x, kBrickX, task.middle.x, kPatchSide) / 2,
             last(first.y, kBrickY, task.middle.y, kPatchSide) / 2, last(first.z, depth, task.middle.z, 1) / 2};
    centre = {static_cast<float>(first.x) + reach.x - task.middle.x,
              static_cast<float>(first.y) + reach.y - task.middle.y,
              static_cast<float>(first.z) + reach.z - task.middle.z};
  }
};

/// Where a point falls on an upright view. Texel centres lie at whole numbers of `u`.
struct Image {
  float inverse_depth, u, v;

  __device__ Image(const ViewMatrix& view, float3 point) {
    inverse_depth = reciprocal(cuda::apply(view.depth, point));
    u = fmaf(cuda::apply(view.u, point), inverse_depth, -0.5F);
    v = __fmul_rn(cuda::apply(view.v, point), inverse_depth);
  }
};

/// A strip's place in its view. It has rows for each slice, and some more for the rays' slope.
struct alignas(16) Cut {
  /// In the view's window, with kRowBits after the point.
  int first_row, row_step;
  /// A voxel of the brick's middle slice that falls on this row of the view has its first slice on the strip's first
  /// row.
  float base_row;
  short first_chunk;
  /// None if the view misses the brick.
  unsigned char chunks, rows;
};

/// In loads of 16 bytes, which a struct of small members does not get by itself.
template <class Note>
__device__ Note read(const Note& note) {
  uint4 words[sizeof(Note) / sizeof(uint4)];
#pragma unroll
  for (int i = 0; i < sizeof(Note) / sizeof(uint4); ++i) words[i] = reinterpret_cast<const uint4*>(&note)[i];
  return *reinterpret_cast<const Note*>(words);
}

/// `slot` is the view's place in the batch, and a slice has `kRows` rows of the strip.
template <int kRows>
__device__ Cut cut_of(const StripTask& task, const Brick& brick, int slot) {
  const ViewMatrix view = task.views[slot];
  const Image centre(view, brick.centre);
  float2 low{centre.u, centre.v};
  float2 high = low;
#pragma unroll
  for (int corner = 0; corner < 4; ++corner) {
    const Image image(view, {brick.centre.x + (corner % 2 == 0 ? brick.reach.x : -brick.reach.x),
                             brick.centre.y + (corner / 2 == 0 ? brick.reach.y : -brick.reach.y), brick.centre.z});
    low = {fminf(low.x, image.u), fminf(low.y, image.v)};
    high = {fmaxf(high.x, image.u), fmaxf(high.y, image.v)};
  }
  const UprightViews& upright = task.upright;
  const int row_step = __float2int_rn(__fmul_rn(view.v.z, centre.inverse_depth) * ((1 << kRowBits) / kRows));
  const float step = static_cast<float>(row_step) / (1 << kRowBits);
  const float per_row = reciprocal(step);
  // Multiples of the golden ratio spread evenly, so every voxel gets the same blur and the same noise.
  constexpr unsigned kGolden = 2654435769U;
  const unsigned phase = static_cast<unsigned>(upright.first_view + slot) / 2 * kGolden;
  const float lead = fmaf(static_cast<float>(phase >> 8), 0x1p-24F, ceilf(fmaf(centre.v - low.y, per_row, kSlack)));
  const float spare_rows = floorf(fmaf(high.y - centre.v, per_row, lead + kSlack)) + 1;
  const float rows = fmaf(2 * kRows, brick.reach.z, 1) + spare_rows;
  const float base_row = fmaf(-lead, step, centre.v);
  const float top = fmaf(-kRows * brick.reach.z, step, base_row);
  const float first_chunk = floorf((low.x - kSlack) / kChunk);
  const float end_chunk = floorf((high.x + 1 + kSlack) / kChunk) + 1;
  // The whole view counts, and not its window: a view's taps change its partner's sums in the last bit.
  if (!(end_chunk > 0 && first_chunk < static_cast<float>(upright.chunks) && fmaf(rows, step, top) > 0 &&
        top < task.extent.y))
    return {};
  const Shape& room = task.shape;
  if (!((end_chunk - first_chunk) * kChunk <= room.columns && spare_rows < (room.lines - 8 * room.run + 1) * kRows)) {
    task.counters->misfit = 1;
    return {};
  }
  return {.first_row = __float2int_rd(top * (1 << kRowBits)) - static_cast<int>(view.origin_row) * (1 << kRowBits),
          .row_step = row_step,
          .base_row = base_row,
          .first_chunk = static_cast<short>(first_chunk),
          .chunks = static_cast<unsigned char>(end_chunk - first_chunk),
          .rows = static_cast<unsigned char>(rows)};
}

/// The bytes from a strip's start to that of a row.
template <int kRows>
__device__ int row_offset(const StripTask& task, unsigned row) {
  return row / kRows * task.lines[1] + row % kRows * 2 * task.shape.columns;
}

/// One of `kFetchers` warps starts to copy its rows of a strip to the shared address `strip`. Eight lanes take a row.
template <int kRows, int kFetchers>
__device__ void fetch(const StripTask& task, const Cut& noted, int slot, int fetcher, unsigned strip) {
  constexpr int kRowsAtOnce = 4 * kFetchers;
  constexpr int kUnrolled = 4;
  const UprightViews& upright = task.upright;
  const Cut cut = read(noted);
  const unsigned lane = cuda::fresh_thread() % 32;
  const int first = 4 * fetcher + lane / 8;
  const char* view = static_cast<const char*>(upright.texels) + Index{slot * upright.rows} * upright.row_bytes;
#pragma unroll 1
  for (int along = 0; along < cut.chunks; along += 8) {
    const int own = along + lane % 8;
    const int chunk = cut.first_chunk + own;
    const unsigned height = static_cast<unsigned>(chunk) < upright.chunks ? upright.rows : 0;
    const char* column = view + chunk * Index{sizeof(uint4)};
    int rows = own < cut.chunks ? cut.rows - first : 0;
    int place = cut.first_row + first * cut.row_step;
    unsigned to = strip + row_offset<kRows>(task, first) + own * sizeof(uint4);
#pragma unroll 1
    for (int down = 0; down < cut.rows; down += kUnrolled * kRowsAtOnce, rows -= kUnrolled * kRowsAtOnce) {
#pragma unroll
      for (int i = 0; i < kUnrolled; ++i) {
        const int row = place >> kRowBits;
        cuda::start_copy(to, cuda::row_address(column, row, upright.row_bytes), i * kRowsAtOnce < rows,
                         static_cast<unsigned>(row) < height);
        place += kRowsAtOnce * cut.row_step;
        to += task.lines[kRowsAtOnce / kRows];
      }
    }
  }
}

}  // namespace tomonest::strips
