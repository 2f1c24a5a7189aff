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

template <class ChildGrid, class Task>
__host__ __device__ int shared_bytes_of(const Task& task) {
  if constexpr (requires { ChildGrid::kSharedBytes; }) {
    return ChildGrid::kSharedBytes;
  } else {
    return ChildGrid::shared_bytes(task);
  }
}

/// Before a launch from the host or from a parent. A kernel gets more than 48 KiB only on request. It is granted all
/// that there is, because jobs on other threads may need other amounts.
template <class ChildGrid, class Task>
void grant_shared_memory(const Task& task) {
  if (shared_bytes_of<ChildGrid>(task) <= 48 * 1024) return;
  check(cudaFuncSetAttribute(sum_box<ChildGrid, Task>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
        "asking for shared memory");
}

template <class ChildGrid, class Task>
void launch_from_host(const Task& task, const Box& box, Range views, cudaStream_t stream) {
  grant_shared_memory<ChildGrid>(task);
  sum_box<ChildGrid><<<ChildGrid::blocks(task, box), ChildGrid::kThreads, shared_bytes_of<ChildGrid>(task), stream>>>(
      task, box, views);
  check(cudaGetLastError(), "launching a projector");
}

}  // namespace tomonest::cuda
