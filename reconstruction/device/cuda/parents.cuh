#pragma once

#include <algorithm>

#include "reconstruction/device/cuda/grids.cuh"

// The parent kernels. The build compiles them as one file with every sampling's launches.cuh.

namespace tomonest::cuda {

using ThisLauncher = FromParents;

inline constexpr int kParentThreads = 32;

/// Each thread takes one cell of the slab, and spawns its child if it needs work. The parent never reads a voxel.
template <class ChildGrid, class Task>
__global__ void __launch_bounds__(kParentThreads) spawn(Task task, Range cells) {
  const Index number = cells.begin + Index{blockIdx.x} * kParentThreads + threadIdx.x;
  if (number >= cells.end) return;
  const Box box = Tiling(task.slab, ChildGrid::cell())[number];
  const Range views = views_to_sum(task, task.views, box);
  if (views.empty()) return;
  sum_box<ChildGrid><<<ChildGrid::blocks(task, box), ChildGrid::kThreads, shared_bytes_of<ChildGrid>(task),
                       cudaStreamFireAndForget>>>(task, box, views);
  // Only this thread is told of a failed launch, so it must tell the host.
  const cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) {
    atomicAdd(&task.counters->children, 1ULL);
  } else {
    atomicAdd(&task.counters->failed_launches, 1ULL);
    atomicExch(&task.counters->launch_error, status);
  }
}

/// A parent ends only when its children have, so the stream keeps one wave in the launch pool at a time.
template <class ChildGrid, class Task>
void spawn_in_waves(const Task& task, Index wave, cudaStream_t stream) {
  grant_shared_memory<ChildGrid>(task);
  const Index count = Tiling(task.slab, ChildGrid::cell()).count();
  for (Index first = 0; first < count; first += wave) {
    const Range cells{first, std::min(first + wave, count)};
    spawn<ChildGrid><<<ceil_div(cells.size(), kParentThreads), kParentThreads, 0, stream>>>(task, cells);
    check(cudaGetLastError(), "launching a parent kernel");
  }
}

__global__ void do_nothing() {}

__global__ void spawn_one(cudaError_t* status) {
  do_nothing<<<1, 1, 0, cudaStreamFireAndForget>>>();
  *status = cudaGetLastError();
}

cudaError_t try_child_grid() {
  const Stream stream = make_stream();
  const DeviceArray<cudaError_t> on_device = device_array<cudaError_t>(1);
  spawn_one<<<1, 1, 0, stream.get()>>>(on_device.get());
  cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) return status;
  copy_async(&status, on_device.get(), sizeof(status), stream.get());
  wait(stream.get());
  return status;
}

template <class Task>
void launch_grids(FromParents launcher, const Task& task, const Launch& how, cudaStream_t stream) {
  with_grid(launcher, task, how, [&]<class ChildGrid>() { spawn_in_waves<ChildGrid>(task, how.wave, stream); });
}

}  // namespace tomonest::cuda
