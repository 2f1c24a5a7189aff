#include "reconstruction/device/cuda/reduce.cuh"

namespace tomonest::cuda {
namespace {

/// A tail launch starts only when this whole grid has ended, so the next level sees the result of every block.
template <class Input>
__global__ void __launch_bounds__(kReduceThreads)
    reduce_level(Input input, Index count, Statistics* out, cudaError_t* error) {
  reduce_stretch(input, count, out);
  if (blockIdx.x != 0 || threadIdx.x != 0 || gridDim.x == 1) return;
  reduce_level<<<ceil_div(gridDim.x, Partials::kPerBlock), kReduceThreads, 0, cudaStreamTailLaunch>>>(
      Partials{out}, gridDim.x, out + gridDim.x, error);
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess) *error = status;
}

}  // namespace

void launch_reduction(Voxels voxels, Index count, Statistics* partials, cudaError_t* error) {
  reduce_level<<<ceil_div(count, Voxels::kPerBlock), kReduceThreads>>>(voxels, count, partials, error);
}

}  // namespace tomonest::cuda
