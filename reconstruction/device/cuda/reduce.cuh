#pragma once

#include "reconstruction/core/statistics.hpp"

namespace tomonest::cuda {

inline constexpr int kReduceThreads = 256;

/// The bottom level's input: two arrays of floats.
struct Voxels {
  static constexpr Index kPerBlock = 64 * kReduceThreads;
  const float* values;
  const float* reference;

  __device__ void add_to(Statistics& total, Index i) const { total.add(values[i], reference[i], i); }
};

/// A higher level's input: the results of the level below.
struct Partials {
  static constexpr Index kPerBlock = 4 * kReduceThreads;
  const Statistics* parts;

  __device__ void add_to(Statistics& total, Index i) const { total.merge(parts[i]); }
};

/// Thread block b reduces its stretch of the input to out[b], through a tree whose order is fixed.
template <class Input>
__device__ void reduce_stretch(Input input, Index count, Statistics* out) {
  __shared__ alignas(Statistics) unsigned char storage[kReduceThreads * sizeof(Statistics)];
  auto* tree = reinterpret_cast<Statistics*>(storage);
  const Range stretch = Range{0, Input::kPerBlock}.shifted(blockIdx.x * Input::kPerBlock) & Range{0, count};
  Statistics mine;
  for (Index i = stretch.begin + threadIdx.x; i < stretch.end; i += kReduceThreads) input.add_to(mine, i);
  tree[threadIdx.x] = mine;
  for (unsigned half = kReduceThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) tree[threadIdx.x].merge(tree[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) out[blockIdx.x] = tree[0];
}

/// The results of all levels together. Each level's follow those of the level below, and the last is the answer.
constexpr Index partial_count(Index count) {
  Index level = ceil_div(count, Voxels::kPerBlock);
  Index total = level;
  while (level > 1) total += level = ceil_div(level, Partials::kPerBlock);
  return total;
}

/// Queues all levels. A failed launch on the device is left in `error`.
void launch_reduction(Voxels voxels, Index count, Statistics* partials, cudaError_t* error);

}  // namespace tomonest::cuda
