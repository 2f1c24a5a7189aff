#include "reconstruction/projectors/cuda/grids.cuh"
#include "reconstruction/projectors/cuda/launch.hpp"

namespace tomonest::cuda {
namespace {

/// A type of its own keeps this kernel apart from the tiles' children, which are linked as relocatable device code.
template <class ChildGrid>
struct FlatGrid : ChildGrid {};

}  // namespace

void launch_flat(const KernelTask& task, Sampling sampling, Writes writes, cudaStream_t stream) {
  with_tile_grid(task, sampling, writes, [&]<class ChildGrid>() {
    launch_from_host<FlatGrid<ChildGrid>>(task, task.slab, {0, task.view_count}, stream);
  });
}

void launch_flat(const strips::ProjectionTask& task, cudaStream_t stream) {
  strips::with_projecting_grid(task, [&]<class ChildGrid>() {
    launch_from_host<FlatGrid<ChildGrid>>(task, task.slab, {0, task.view_count}, stream);
  });
}

}  // namespace tomonest::cuda
