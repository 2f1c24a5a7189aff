#pragma once

#include "reconstruction/cuda/sample.cuh"

namespace tomonest::cuda {

/// The grid that sums a box: a tile as a child, or the whole slab as the flat kernel.
/// A thread owns one run of one voxel column.
template <Sampling kSampling, Writes kWrites>
struct TileGrid {
  static constexpr int kSide = 16;
  static constexpr int kThreads = kSide * kSide;
  static constexpr int kSharedBytes = 0;
  /// The thread blocks that share a voxel's views.
  static constexpr int kShares = kWrites == Writes::atomic ? 4 : 1;

  static constexpr CellShape cell() { return {kTile.x, kTile.y, kTile.z}; }

  static __host__ __device__ dim3 blocks(const Box& box) {
    const Box cells = Tiling(box, {kSide, kSide, kRun}).cells();
    return dim3(cells.x.size(), cells.y.size(), cells.z.size() * kShares);
  }

  static __device__ void sum(const Job& job, const Box& box, Range views) {
    // Morton order: the texture unit serves four threads at once, and is fastest when they are a 2 x 2 square.
    const unsigned t = threadIdx.x;
    const Index x = (box.x.begin / kSide + blockIdx.x) * kSide + ((t & 1) | (t >> 1 & 2) | (t >> 2 & 4) | (t >> 3 & 8));
    const Index y =
        (box.y.begin / kSide + blockIdx.y) * kSide + ((t >> 1 & 1) | (t >> 2 & 2) | (t >> 3 & 4) | (t >> 4 & 8));
    const Index z = (box.z.begin / kRun + blockIdx.z / kShares) * kRun;
    if (!box.x.contains(x) || !box.y.contains(y) || !job.mask.contains(x, y)) return;

    const Index first_voxel = job.slab.offset(x, y, z);
    const Index slice = job.slab.x.size() * job.slab.y.size();
    float sums[kRun];
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      sums[k] = box.z.contains(z + k) ? first_value<kWrites>(job, first_voxel + k * slice) : 0;
    }
    const float3 anchor = run_anchor<kSampling>(job, x, y, z);
    const Range mine = share_of(views, blockIdx.z % kShares, kShares);
#pragma unroll 1
    for (auto slot = static_cast<int>(mine.begin); slot < static_cast<int>(mine.end); ++slot) {
      const ViewMatrix view = job.views[slot];
      add_view<kSampling>(job, view, job.first_texture, slot, anchor, 0, sums);
    }
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      if (box.z.contains(z + k)) write_voxel<kWrites>(job, first_voxel + k * slice, sums[k]);
    }
  }
};

/// Runs `Body::sum`, whoever launches it.
template <class Body>
__global__ void __launch_bounds__(Body::kThreads, 4) sum_box(Job job, Box box, Range views) {
  Body::sum(job, box, views);
}

}  // namespace tomonest::cuda
