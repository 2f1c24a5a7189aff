#pragma once

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/device/cuda/launch_tree.hpp"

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

}  // namespace tomonest::cuda
