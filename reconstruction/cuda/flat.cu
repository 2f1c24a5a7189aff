#include "reconstruction/cuda/handles.hpp"
#include "reconstruction/cuda/launch.hpp"
#include "reconstruction/cuda/tile.cuh"

namespace tomonest::cuda {
namespace {

/// A type of its own keeps this kernel apart from the tiles' children, which are linked as relocatable device code.
template <Sampling kSampling, Writes kWrites>
struct FlatGrid : TileGrid<kSampling, kWrites> {};

}  // namespace

void launch_flat(const KernelTask& task, Sampling sampling, Writes writes, cudaStream_t stream) {
  with_constants(sampling, writes, [&]<Sampling kSampling, Writes kWrites>() {
    using Flat = FlatGrid<kSampling, kWrites>;
    sum_box<Flat><<<Flat::blocks(task.slab), Flat::kThreads, 0, stream>>>(task, task.slab, {0, task.view_count});
  });
  check(cudaGetLastError(), "launching the flat kernel");
}

}  // namespace tomonest::cuda
