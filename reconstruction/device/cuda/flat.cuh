#pragma once

#include "reconstruction/device/cuda/grids.cuh"

// The flat kernel. The build compiles it as one file with every sampling's launches.cuh.

namespace tomonest::cuda {

using ThisLauncher = FromHost;

/// A type of its own keeps this kernel apart from the tiles' children, which are linked as relocatable device code.
template <class ChildGrid>
struct FlatGrid : ChildGrid {};

template <class Task>
void launch_grids(FromHost launcher, const Task& task, const Launch& how, cudaStream_t stream) {
  with_grid(launcher, task, how, [&]<class ChildGrid>() {
    launch_from_host<FlatGrid<ChildGrid>>(task, task.slab, {0, task.view_count}, stream);
  });
}

}  // namespace tomonest::cuda
