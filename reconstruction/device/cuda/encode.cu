#include <cub/block/block_reduce.cuh>

#include "reconstruction/device/cuda/encode.hpp"
#include "reconstruction/device/cuda/handles.hpp"

namespace tomonest::cuda {
namespace {

constexpr int kThreads = 1024;

__global__ void __launch_bounds__(kThreads) find_ranges(const float* voxels, Index count, VoxelRange* ranges) {
  using Reduce = cub::BlockReduce<VoxelRange, kThreads>;
  __shared__ Reduce::TempStorage storage;
  VoxelRange mine;
  for (Index i = Index{blockIdx.x} * kThreads + threadIdx.x; i < count; i += Index{gridDim.x} * kThreads)
    mine.add(voxels[i]);
  const VoxelRange all = Reduce(storage).Reduce(mine, [](VoxelRange first, VoxelRange second) {
    first.merge(second);
    return first;
  });
  if (threadIdx.x == 0) ranges[blockIdx.x] = all;
}

/// A thread stores 16 bytes at a time, since the bus takes small stores slowly.
template <class Stored>
__global__ void __launch_bounds__(kThreads) encode_bands(Bands voxels, Encoding encoding, Stored* out, int* clipped) {
  using Reduce = cub::BlockReduce<int, kThreads>;
  __shared__ Reduce::TempStorage storage;
  constexpr int kAtOnce = sizeof(uint4) / sizeof(Stored);
  const Index count = voxels.length * voxels.bands;
  int mine = 0;
  for (Index first = (Index{blockIdx.x} * kThreads + threadIdx.x) * kAtOnce; first < count;
       first += Index{kEncoders} * kThreads * kAtOnce) {
    alignas(uint4) Stored stored[kAtOnce] = {};
    const float* band = voxels.first + first / voxels.length * voxels.pitch;
    Index place = first % voxels.length;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      if (first + i < count) stored[i] = encoding.encode<Stored>(__ldg(band + place), mine);
      if (++place < voxels.length) continue;
      place = 0;
      band += voxels.pitch;
    }
    *reinterpret_cast<uint4*>(out + first) = *reinterpret_cast<const uint4*>(stored);
  }
  const int all = Reduce(storage).Sum(mine);
  if (threadIdx.x == 0) clipped[blockIdx.x] = all;
}

}  // namespace

VoxelRange range_on_gpu(const float* voxels, Index count, cudaStream_t stream) {
  std::array<VoxelRange, 1024> parts;
  const DeviceArray<VoxelRange> on_device = device_array<VoxelRange>(parts.size());
  find_ranges<<<parts.size(), kThreads, 0, stream>>>(voxels, count, on_device.get());
  check(cudaGetLastError(), "launching the search for the volume's range");
  copy_async(parts.data(), on_device.get(), sizeof(parts), stream);
  wait(stream);
  VoxelRange all;
  for (const VoxelRange part : parts) all.merge(part);
  return all;
}

void encode(const Bands& voxels, const Encoding& encoding, void* out, int* clipped, cudaStream_t stream) {
  visit_type(encoding.type, [&](auto zero) {
    using Stored = decltype(zero);
    encode_bands<<<kEncoders, kThreads, 0, stream>>>(voxels, encoding, static_cast<Stored*>(out), clipped);
  });
  check(cudaGetLastError(), "launching the conversion of voxels");
}

}  // namespace tomonest::cuda
