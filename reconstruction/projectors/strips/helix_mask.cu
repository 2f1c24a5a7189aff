#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/projectors/strips/helix_mask.hpp"

namespace tomonest::strips {
namespace {

constexpr int kMaskThreads = 128;

__global__ void __launch_bounds__(kMaskThreads)
    clear_unseen(HelixWeights helix, Box slab, float3 middle, float* voxels) {
  const Index x = Index{blockIdx.y} * kMaskThreads + threadIdx.x;
  const Index y = blockIdx.x;
  if (x >= slab.x.end) return;
  const HelixColumn column = helix.column_of(static_cast<float>(x) - middle.x, static_cast<float>(y) - middle.y);
  const auto keeps = [&](Index z) { return helix.keeps(column, static_cast<float>(z) - middle.z); };
  Range rest = slab.z;
  for (; !rest.empty() && !keeps(rest.begin); ++rest.begin) voxels[slab.offset(x, y, rest.begin)] = 0;
  for (; !rest.empty() && !keeps(rest.end - 1); --rest.end) voxels[slab.offset(x, y, rest.end - 1)] = 0;
}

}  // namespace

void mask_helix(const HelixWeights& helix, const Box& slab, float3 middle, float* voxels, cudaStream_t stream) {
  clear_unseen<<<dim3(slab.y.size(), ceil_div(slab.x.size(), kMaskThreads)), kMaskThreads, 0, stream>>>(helix, slab,
                                                                                                        middle, voxels);
  cuda::check(cudaGetLastError(), "launching a helix's mask");
}

}  // namespace tomonest::strips
