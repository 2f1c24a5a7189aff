#pragma once

#include "reconstruction/projectors/texture/sample.cuh"
#include "reconstruction/projectors/texture/sizes.hpp"

namespace tomonest::cuda {

/// The grid that sums a box: a tile as a child, or the whole slab as the flat kernel.
/// A thread owns one run of one voxel column, and sums its first `kSlices`.
template <class Sampler, Writes kWrites, int kStride, int kSlices = kRun>
struct TileGrid {
  using Task = typename Sampler::Task;
  static constexpr bool kHelical = kStride != 0;
  static constexpr int kSide = 16;
  static constexpr int kThreads = kSide * kSide;
  static constexpr int kResident = kStride == 1 ? 3 : 4;
  /// A thread of few slices keeps its fetches in flight by taking several views at once.
  static constexpr int kViewsAtOnce = kSlices == kRun ? 1 : 4;
  static constexpr int kSharedBytes = 0;
  /// The thread blocks that share a voxel's views.
  static constexpr int kShares = kWrites == Writes::atomic ? kTileShares : 1;

  static constexpr CellShape cell() { return {kTile.x, kTile.y, kTile.z}; }

  static __host__ __device__ dim3 blocks(const Task& /*task*/, const Box& box) {
    const Box cells = Tiling(box, {kSide, kSide, kRun}).cells();
    return dim3(cells.x.size(), cells.y.size(), cells.z.size() * kShares);
  }

  static __device__ void sum(const Task& task, const Box& box, Range views) {
    // Morton order: the texture unit serves four threads at once, and is fastest when they are a 2 x 2 square.
    const unsigned t = threadIdx.x;
    const Index x = (box.x.begin / kSide + blockIdx.x) * kSide + ((t & 1) | (t >> 1 & 2) | (t >> 2 & 4) | (t >> 3 & 8));
    const Index y =
        (box.y.begin / kSide + blockIdx.y) * kSide + ((t >> 1 & 1) | (t >> 2 & 2) | (t >> 3 & 4) | (t >> 4 & 8));
    const Index z = (box.z.begin / kRun + blockIdx.z / kShares) * kRun;
    if (!box.x.contains(x) || !box.y.contains(y) || !task.mask.contains(x, y)) return;

    const Index first_voxel = task.slab.offset(x, y, z);
    const Index slice = task.slab.x.size() * task.slab.y.size();
    float sums[kSlices];
#pragma unroll
    for (int k = 0; k < kSlices; ++k) {
      sums[k] = box.z.contains(z + k) ? first_value<kWrites>(task, first_voxel + k * slice) : 0;
    }
    const float3 anchor = run_anchor<Sampler>(task, x, y, z);
    [[maybe_unused]] HelixColumn column{};
    if constexpr (kHelical) column = task.helix.column_of(anchor.x, anchor.y);
    const Range mine = share_of(views, blockIdx.z % kShares, kShares);
#pragma unroll kViewsAtOnce
    for (auto slot = static_cast<int>(mine.begin); slot < static_cast<int>(mine.end); ++slot) {
      if constexpr (kHelical) {
        const HelixView turn = task.helix_views[slot];
        Sampler::template add_helical_view<kStride>(task, task.views[slot], turn, column, task.first_texture, slot,
                                                    anchor, 0, sums);
      } else {
        const ViewMatrix view = task.views[slot];
        Sampler::add_view(task, view, task.first_texture, slot, anchor, 0, sums);
      }
    }
#pragma unroll
    for (int k = 0; k < kSlices; ++k) {
      bool kept = true;
      if constexpr (kHelical) kept = task.helix.keeps(column, anchor.z + static_cast<float>(k));
      if (box.z.contains(z + k) && kept) write_voxel<kWrites>(task, first_voxel + k * slice, sums[k]);
    }
  }
};

}  // namespace tomonest::cuda
