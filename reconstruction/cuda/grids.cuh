#pragma once

#include "reconstruction/cuda/block.cuh"
#include "reconstruction/cuda/handles.hpp"
#include "reconstruction/cuda/strips/grid.cuh"
#include "reconstruction/cuda/tile.cuh"

// The grids that sum a box, and what all who launch them share.
namespace tomonest::cuda {

/// Runs `ChildGrid::sum`, whoever launches it.
template <class ChildGrid>
__global__ void __launch_bounds__(ChildGrid::kThreads, ChildGrid::kResident)
    sum_box(KernelTask task, Box box, Range views) {
  ChildGrid::sum(task, box, views);
}

/// Before a launch from the host or from a parent. A kernel gets more than 48 KiB only on request.
template <class ChildGrid>
void grant_shared_memory() {
  if constexpr (ChildGrid::kSharedBytes > 48 * 1024) {
    check(
        cudaFuncSetAttribute(sum_box<ChildGrid>, cudaFuncAttributeMaxDynamicSharedMemorySize, ChildGrid::kSharedBytes),
        "asking for shared memory");
  }
}

template <class ChildGrid>
void launch_from_host(const KernelTask& task, const Box& box, Range views, cudaStream_t stream) {
  grant_shared_memory<ChildGrid>();
  sum_box<ChildGrid>
      <<<ChildGrid::blocks(task, box), ChildGrid::kThreads, ChildGrid::kSharedBytes, stream>>>(task, box, views);
  check(cudaGetLastError(), "launching back-projection");
}

/// Calls launch.operator()<ChildGrid>() with the grid that sums a tile, or a whole slab.
template <class Launcher>
void with_tile_grid(const KernelTask& task, Sampling sampling, Writes writes, const Launcher& launch) {
  if (sampling == Sampling::strips) return strips::with_strip_grid(task.upright.shape, launch);
  with_constants(sampling, writes, [&]<Sampling kSampling, Writes kWrites>() {
    launch.template operator()<TileGrid<kSampling, kWrites>>();
  });
}

/// The same with the grid that a parent spawns.
template <class Launcher>
void with_child_grid(const KernelTask& task, Sampling sampling, const Launch& how, const Launcher& launch) {
  if (how.kernel != Kernel::blocks) return with_tile_grid(task, sampling, how.writes, launch);
  with_constants(sampling, how.writes, [&]<Sampling kSampling, Writes kWrites>() {
    launch.template operator()<BlockGrid<kSampling, kWrites>>();
  });
}

}  // namespace tomonest::cuda
