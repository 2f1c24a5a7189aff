#pragma once

#include "reconstruction/projectors/packed/task.hpp"
#include "reconstruction/projectors/texture/launches.cuh"

namespace tomonest::cuda {

/// As PlainSampler, but `first` and `kCount` are multiples of four.
struct PackedSampler {
  using Task = PackedTask;
  static constexpr int kFetchSlices = 4;
  /// Samples lie on a line through this slice of their run.
  static constexpr int kRunMiddle = kRun / 2 - 2;

  static __device__ float anchor_of(const Task& task, float z) { return z + (kRunMiddle + task.anchor); }

  template <int kCount>
  static __device__ __forceinline__ void add_view(const Task& task, const ViewMatrix& view, cudaTextureObject_t texture,
                                                  int slot, float3 anchor, int first, float (&sums)[kCount]) {
    const float depth = apply(view.depth, anchor);
    const float u_depth = apply(view.u, anchor);
    const float v_depth = apply(view.v, anchor);
    const float inverse = reciprocal(depth);
    const float u = __fmul_rn(u_depth, inverse);
    const float v = __fmul_rn(v_depth, inverse);
    const float u_step = __fmul_rn(fmaf(-u, view.depth.z, view.u.z), inverse);
    const float v_step = __fmul_rn(fmaf(-v, view.depth.z, view.v.z), inverse);
    const float weight = weight_at(view, inverse);
    const int layer = slot * task.levels.count + task.levels.level(v_step);
#pragma unroll
    for (int k = 0; k < kCount; k += 4) {
      const auto z = static_cast<float>(first + k - kRunMiddle);
      const auto four = tex2DLayered<float4>(texture, fmaf(z, u_step, u), fmaf(z, v_step, v) - view.origin_row, layer);
      sums[k] = fmaf(weight, four.x, sums[k]);
      sums[k + 1] = fmaf(weight, four.y, sums[k + 1]);
      sums[k + 2] = fmaf(weight, four.z, sums[k + 2]);
      sums[k + 3] = fmaf(weight, four.w, sums[k + 3]);
    }
  }
};

template <class Launcher, class Use>
void with_grid(Launcher launcher, const PackedTask& task, const Launch& how, const Use& use) {
  with_texture_grid<PackedSampler, 0>(launcher, task.slab, how, use);
}

template void launch_grids(ThisLauncher, const PackedTask&, const Launch&, cudaStream_t);

}  // namespace tomonest::cuda
