#pragma once

#include "reconstruction/projectors/cuda/task.cuh"
#include "reconstruction/projectors/texture/task.hpp"

namespace tomonest::cuda {

/// Bilinear interpolation with float32 weights, from one gather of the four texels around the nearest corner.
__device__ inline float sample_exactly(cudaTextureObject_t texture, int layer, float u, float v, float origin_row) {
  const float corner_u = rintf(u);
  const float corner_v = rintf(v);
  float4 four;  // lower left, lower right, upper right, upper left
  asm("tld4.r.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
      : "=f"(four.x), "=f"(four.y), "=f"(four.z), "=f"(four.w)
      : "l"(texture), "r"(layer), "f"(corner_u), "f"(corner_v - origin_row));
  const float across = u - corner_u + 0.5F;
  const float upper = fmaf(across, four.z - four.w, four.w);
  const float lower = fmaf(across, four.y - four.x, four.x);
  return fmaf(v - corner_v + 0.5F, lower - upper, upper);
}

/// How a grid reads textures of one float a pixel.
template <bool kExact>
struct PlainSampler {
  using Task = PlainTask;
  /// The slices that one fetch serves.
  static constexpr int kFetchSlices = 1;

  /// The height that the coordinates of a whole run are computed from. `z` is that of its first slice.
  static __device__ float anchor_of(const Task& /*task*/, float z) { return z; }

  static __device__ float sample(cudaTextureObject_t texture, int layer, float u, float v, float origin_row) {
    if constexpr (kExact) return sample_exactly(texture, layer, u, v, origin_row);
    return tex2DLayered<float>(texture, u, v - origin_row, layer);
  }

  /// Adds one view to slices `first` to `first + kCount - 1` of a run. `slot` is the view's place in `texture`.
  template <int kCount>
  static __device__ __forceinline__ void add_view(const Task& /*task*/, const ViewMatrix& view,
                                                  cudaTextureObject_t texture, int slot, float3 anchor, int first,
                                                  float (&sums)[kCount]) {
    const float depth = apply(view.depth, anchor);
    const float u_depth = apply(view.u, anchor);
    const float v_depth = apply(view.v, anchor);
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      const auto z = static_cast<float>(first + k);
      const float inverse = reciprocal(fmaf(z, view.depth.z, depth));
      const float u = __fmul_rn(fmaf(z, view.u.z, u_depth), inverse);
      const float v = __fmul_rn(fmaf(z, view.v.z, v_depth), inverse);
      const float value = sample(texture, slot, u, v, view.origin_row);
      sums[k] = fmaf(weight_at(view, inverse), value, sums[k]);
    }
  }

  /// `add_view` on a helix, where each voxel has a weight of its own, and its depth does not change along z.
  template <int kStride, int kCount>
  static __device__ __forceinline__ void add_helical_view(const Task& task, const ViewMatrix& matrix,
                                                          const HelixView& turn, const HelixColumn& column,
                                                          cudaTextureObject_t texture, int slot, float3 anchor,
                                                          int first, float (&sums)[kCount]) {
    static_assert(HelixWeights::kSlices == kRun);
    task.helix.weigh<kStride>(column, turn, anchor.z, [&](HelixWeights::Run<kStride> run) {
      const ViewMatrix view = matrix;
      const float inverse = reciprocal(apply(view.depth, anchor));
      const float weight = fmaf(inverse, view.falloff, view.constant);
      for (float& knot : run.knots) knot = __fmul_rn(knot, weight);
      const float2 start{__fmul_rn(apply(view.u, anchor), inverse), __fmul_rn(apply(view.v, anchor), inverse)};
      const float2 step{__fmul_rn(view.u.z, inverse), __fmul_rn(view.v.z, inverse)};
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        const auto z = static_cast<float>(first + k);
        const float value = sample(texture, slot, fmaf(z, step.x, start.x), fmaf(z, step.y, start.y), view.origin_row);
        sums[k] = fmaf(run.at(first + k), value, sums[k]);
      }
    });
  }
};

template <class Sampler>
__device__ float3 run_anchor(const typename Sampler::Task& task, Index x, Index y, Index run_start) {
  return {static_cast<float>(x) - task.middle.x, static_cast<float>(y) - task.middle.y,
          Sampler::anchor_of(task, static_cast<float>(run_start) - task.middle.z)};
}

}  // namespace tomonest::cuda
