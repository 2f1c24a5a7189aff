#include <algorithm>

#include "reconstruction/cuda/block.cuh"
#include "reconstruction/cuda/handles.hpp"
#include "reconstruction/cuda/launch.hpp"
#include "reconstruction/cuda/tile.cuh"
#include "reconstruction/cuda/visibility.cuh"

namespace tomonest::cuda {
namespace {

constexpr int kParentThreads = 32;

/// Each thread takes one cell of the slab, and spawns its child if it needs work. The parent never reads a voxel.
template <class Body>
__global__ void __launch_bounds__(kParentThreads) spawn(Job job, Range cells) {
  const Index number = cells.begin + Index{blockIdx.x} * kParentThreads + threadIdx.x;
  if (number >= cells.end) return;
  const Box box = Tiling(job.slab, Body::cell())[number];
  const Range views = views_to_sum(job, job.views, box);
  if (views.empty()) return;
  sum_box<Body><<<Body::blocks(box), Body::kThreads, Body::kSharedBytes, cudaStreamFireAndForget>>>(job, box, views);
  // Only this thread is told of a failed launch, so it must tell the host.
  const cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) {
    atomicAdd(&job.counters->children, 1ULL);
  } else {
    atomicAdd(&job.counters->failed_launches, 1ULL);
    atomicExch(&job.counters->launch_error, status);
  }
}

/// A parent ends only when its children have, so the stream keeps one wave in the launch pool at a time.
template <class Body>
void spawn_in_waves(const Job& job, Index wave, cudaStream_t stream) {
  const Index count = Tiling(job.slab, Body::cell()).count();
  for (Index first = 0; first < count; first += wave) {
    const Range cells{first, std::min(first + wave, count)};
    spawn<Body><<<ceil_div(cells.size(), kParentThreads), kParentThreads, 0, stream>>>(job, cells);
    check(cudaGetLastError(), "launching a parent kernel");
  }
}

}  // namespace

void launch_parents(const Job& job, Sampling sampling, const Launch& launch, cudaStream_t stream) {
  with_constants(sampling, launch.writes, [&]<Sampling kSampling, Writes kWrites>() {
    if (launch.kernel == Kernel::blocks) return spawn_in_waves<BlockGrid<kSampling, kWrites>>(job, launch.wave, stream);
    return spawn_in_waves<TileGrid<kSampling, kWrites>>(job, launch.wave, stream);
  });
}

}  // namespace tomonest::cuda
