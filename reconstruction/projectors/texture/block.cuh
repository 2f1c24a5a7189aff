#pragma once

#include "reconstruction/projectors/texture/sample.cuh"
#include "reconstruction/projectors/texture/sizes.hpp"

namespace tomonest::cuda {

/// The child grid that sums one 4x4x2 block. Its 16 voxel columns times 16 groups of views make 256 threads.
template <class Sampler, Writes kWrites, int kStride>
struct BlockGrid {
  using Task = typename Sampler::Task;
  static constexpr bool kHelical = kStride != 0;
  static constexpr int kColumns = kBlock.x * kBlock.y;
  static constexpr int kVoxels = kColumns * kBlock.z;
  static constexpr int kGroups = kViewChunk / kViewGroup;
  static constexpr int kThreads = kColumns * kGroups;
  static constexpr int kResident = 4;
  static constexpr int kSharedBytes = kViewChunk * sizeof(ViewMatrix) + kGroups * kVoxels * sizeof(float);
  static constexpr int kShares = kWrites == Writes::atomic ? 2 : 1;

  static constexpr CellShape cell() { return {kBlock.x, kBlock.y, kBlock.z}; }
  static __host__ __device__ dim3 blocks(const Task& /*task*/, const Box& /*box*/) { return dim3(kShares); }

  static __device__ int nearest(int entry, int2 wanted) { return min(max(entry, wanted.x), wanted.y); }

  /// Entries outside `wanted` (first, last) repeat a view with no weight. With no branch between them, a thread's
  /// fetches are all in flight at once, and it is a child's latency that limits this kernel.
  static __device__ void stage_table(const ViewMatrix* views, int2 wanted, float4* table) {
    constexpr int kWords = sizeof(ViewMatrix) / sizeof(float4);
#pragma unroll
    for (int pass = 0; pass < kViewChunk * kWords / kThreads; ++pass) {
      const int i = pass * kThreads + threadIdx.x;
      const int entry = nearest(i / kWords, wanted);
      float4 word = reinterpret_cast<const float4*>(views + entry)[i % kWords];
      if (entry != i / kWords && i % kWords == offsetof(ViewMatrix, falloff) / sizeof(float4)) word.x = word.y = 0;
      table[i] = word;
    }
  }

  /// One thread's part of a chunk of views: the two slices of its column, over its group.
  static __device__ float2 sum_group(const Task& task, const ViewMatrix* table, int chunk, int2 wanted, Index x,
                                     Index y, Index z) {
    // A packed fetch holds four slices, and the block uses two of them.
    constexpr int kCount = std::max(Sampler::kFetchSlices, 2);
    const float3 anchor = run_anchor<Sampler>(task, x, y, z / kRun * kRun);
    const auto first = static_cast<int>(z % kRun / kCount * kCount);
    const cudaTextureObject_t texture = task.textures[chunk / task.views_per_texture];
    const int first_slot = chunk % task.views_per_texture;
    float sums[kCount] = {};
    const int first_entry = threadIdx.x / kColumns * kViewGroup;
    if constexpr (kHelical) {
      const HelixColumn column = task.helix.column_of(anchor.x, anchor.y);
#pragma unroll 1
      for (int entry = max(first_entry, wanted.x); entry < min(first_entry + kViewGroup, wanted.y + 1); ++entry) {
        Sampler::template add_helical_view<kStride>(task, table[entry], task.helix_views[chunk + entry], column,
                                                    texture, first_slot + entry, anchor, first, sums);
      }
      for (int k = 0; k < kCount; ++k) {
        if (!task.helix.keeps(column, anchor.z + static_cast<float>(first + k))) sums[k] = 0;
      }
    } else {
#pragma unroll
      for (int i = 0; i < kViewGroup; ++i) {
        const int entry = first_entry + i;
        Sampler::add_view(task, table[entry], texture, first_slot + nearest(entry, wanted), anchor, first, sums);
      }
    }
    return z % kCount == 0 ? float2{sums[0], sums[1]} : float2{sums[kCount - 2], sums[kCount - 1]};
  }

  static __device__ void sum(const Task& task, const Box& box, Range all_views) {
    // A kernel has one dynamic shared buffer. The array with the stricter alignment comes first.
    extern __shared__ float4 shared[];
    const auto* table = reinterpret_cast<const ViewMatrix*>(shared);
    auto* partial_sums = reinterpret_cast<float*>(shared) + kViewChunk * sizeof(ViewMatrix) / sizeof(float);

    const int t = threadIdx.x;
    const Index x = box.x.begin / kBlock.x * kBlock.x + t % kBlock.x;
    const Index y = box.y.begin / kBlock.y * kBlock.y + t / kBlock.x % kBlock.y;
    const Index z = box.z.begin / kBlock.z * kBlock.z;
    const bool inside = box.x.contains(x) && box.y.contains(y) && task.mask.contains(x, y);
    // Each thread of the first warp owns one voxel.
    const bool owner = t < kVoxels && inside && box.z.contains(z + t / kColumns);
    const Index voxel = task.slab.offset(x, y, z + t / kColumns);
    float total = owner ? first_value<kWrites>(task, voxel) : 0;

    const Range views = share_of(all_views, blockIdx.x, kShares);
    for (auto chunk = static_cast<int>(views.begin / kViewChunk * kViewChunk); chunk < views.end; chunk += kViewChunk) {
      const Range here = views.shifted(-chunk) & Range{0, kViewChunk};
      if (here.empty()) break;
      const int2 wanted{static_cast<int>(here.begin), static_cast<int>(here.end - 1)};
      stage_table(task.views + chunk, wanted, shared);
      __syncthreads();  // the table is whole, and the owners have read the last partial sums
      const float2 pair = inside ? sum_group(task, table, chunk, wanted, x, y, z) : float2{};
      partial_sums[t / kColumns * kVoxels + t % kColumns] = pair.x;
      partial_sums[t / kColumns * kVoxels + kColumns + t % kColumns] = pair.y;
      __syncthreads();  // the partial sums are whole, and nobody reads the table any more
      if (!owner) continue;
#pragma unroll
      for (int group = 0; group < kGroups; ++group) total += partial_sums[group * kVoxels + t];
    }
    if (owner) write_voxel<kWrites>(task, voxel, total);
  }
};

}  // namespace tomonest::cuda
