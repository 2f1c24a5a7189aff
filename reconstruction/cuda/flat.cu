#include "reconstruction/cuda/handles.hpp"
#include "reconstruction/cuda/launch.hpp"
#include "reconstruction/cuda/tile.cuh"

namespace tomonest::cuda {
namespace {

/// A type of its own keeps this kernel apart from the tiles' children, which are linked as relocatable device code.
template <Sampling kSampling, Writes kWrites>
struct FlatGrid : TileGrid<kSampling, kWrites> {};

}  // namespace

void launch_flat(const Job& job, Sampling sampling, Writes writes, cudaStream_t stream) {
  with_constants(sampling, writes, [&]<Sampling kSampling, Writes kWrites>() {
    using Body = FlatGrid<kSampling, kWrites>;
    sum_box<Body><<<Body::blocks(job.slab), Body::kThreads, 0, stream>>>(job, job.slab, {0, job.view_count});
  });
  check(cudaGetLastError(), "launching the flat kernel");
}

}  // namespace tomonest::cuda
