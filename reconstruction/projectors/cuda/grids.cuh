#pragma once

#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/strips/grid.cuh"
#include "reconstruction/projectors/strips/project.cuh"
#include "reconstruction/projectors/texture/block.cuh"
#include "reconstruction/projectors/texture/tile.cuh"

// The grids that sum a box, and what all who launch them share.
namespace tomonest::cuda {

/// Runs `ChildGrid::sum`, whoever launches it.
template <class ChildGrid, class Task>
__global__ void __launch_bounds__(ChildGrid::kThreads, ChildGrid::kResident) sum_box(Task task, Box box, Range views) {
  ChildGrid::sum(task, box, views);
}

/// Before a launch from the host or from a parent. A kernel gets more than 48 KiB only on request.
template <class ChildGrid, class Task>
void grant_shared_memory() {
  if constexpr (ChildGrid::kSharedBytes > 48 * 1024) {
    check(cudaFuncSetAttribute(sum_box<ChildGrid, Task>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               ChildGrid::kSharedBytes),
          "asking for shared memory");
  }
}

template <class ChildGrid, class Task>
void launch_from_host(const Task& task, const Box& box, Range views, cudaStream_t stream) {
  grant_shared_memory<ChildGrid, Task>();
  sum_box<ChildGrid>
      <<<ChildGrid::blocks(task, box), ChildGrid::kThreads, ChildGrid::kSharedBytes, stream>>>(task, box, views);
  check(cudaGetLastError(), "launching a projector");
}

/// Calls launch.operator()<ChildGrid>() with the grid that sums a tile, or a whole slab.
template <class Launcher>
void with_tile_grid(const KernelTask& task, Sampling sampling, Writes writes, const Launcher& launch) {
  if (sampling == Sampling::strips) return strips::with_strip_grid(task.upright.shape, launch);
  with_constants(task, sampling, writes, [&]<Sampling kSampling, Writes kWrites, int kStride>() {
    launch.template operator()<TileGrid<kSampling, kWrites, kStride>>();
  });
}

/// The same with the grid that a parent spawns.
template <class Launcher>
void with_child_grid(const KernelTask& task, Sampling sampling, const Launch& how, const Launcher& launch) {
  if (how.kernel != Kernel::blocks) return with_tile_grid(task, sampling, how.writes, launch);
  with_constants(task, sampling, how.writes, [&]<Sampling kSampling, Writes kWrites, int kStride>() {
    launch.template operator()<BlockGrid<kSampling, kWrites, kStride>>();
  });
}

}  // namespace tomonest::cuda
