#pragma once

// Takes the place of parents.cuh and reduce.cu: the same bodies, launched from the host, for the sanitizer's tools that
// cannot follow a child grid.
#include "reconstruction/device/cuda/grids.cuh"
#include "reconstruction/device/cuda/reduce.cuh"
#include "reconstruction/projectors/cuda/task.hpp"

namespace tomonest::cuda {
namespace {

template <class ChildGrid, class Task>
void launch_each(const Task& task, cudaStream_t stream) {
  std::vector<ViewMatrix> matrices(task.view_count);
  copy_async(matrices.data(), task.views, task.view_count * sizeof(ViewMatrix), stream);
  wait(stream);
  const Tiling cells(task.slab, ChildGrid::cell());
  for (Index i = 0; i < cells.count(); ++i) {
    const Range views = views_to_sum(task, matrices.data(), cells[i]);
    if (!views.empty()) launch_from_host<ChildGrid>(task, cells[i], views, stream);
  }
}

template <class Input>
__global__ void reduce_once(Input input, Index count, Statistics* out) {
  reduce_stretch(input, count, out);
}

}  // namespace

cudaError_t try_child_grid() { return cudaSuccess; }

using ThisLauncher = FromParents;

template <class Task>
void launch_grids(FromParents launcher, const Task& task, const Launch& how, cudaStream_t stream) {
  with_grid(launcher, task, how, [&]<class ChildGrid>() { launch_each<ChildGrid>(task, stream); });
}

void launch_reduction(Voxels voxels, Index count, Statistics* partials, cudaError_t* /*error*/) {
  Index parts = ceil_div(count, Voxels::kPerBlock);
  reduce_once<<<parts, kReduceThreads>>>(voxels, count, partials);
  for (; parts > 1; partials += parts, parts = ceil_div(parts, Partials::kPerBlock)) {
    reduce_once<<<ceil_div(parts, Partials::kPerBlock), kReduceThreads>>>(Partials{partials}, parts, partials + parts);
  }
}

}  // namespace tomonest::cuda
