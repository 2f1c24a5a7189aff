#pragma once

#include "reconstruction/core/settings.hpp"
#include "reconstruction/device/cuda/floats.cuh"
#include "reconstruction/projectors/cuda/kernel_task.hpp"

// Every kernel sums a view by calling `add_view`. Each product in it is spelt out, so that the
// compiler cannot contract it one way in one kernel and another way in the next: the texture unit rounds coordinates to
// 1/256 texel, and a last bit that differed would show.
namespace tomonest::cuda {

__device__ inline float apply(float4 row, float3 voxel) {
  return fmaf(row.x, voxel.x, fmaf(row.y, voxel.y, fmaf(row.z, voxel.z, row.w)));
}

__device__ inline float weight_at(const ViewMatrix& view, float inverse_depth) {
  return fmaf(__fmul_rn(inverse_depth, inverse_depth), view.falloff, view.constant);
}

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

/// Of a texture with one float a pixel.
template <Sampling kSampling>
__device__ float sample(cudaTextureObject_t texture, int layer, float u, float v, float origin_row) {
  if constexpr (kSampling == Sampling::exact) return sample_exactly(texture, layer, u, v, origin_row);
  return tex2DLayered<float>(texture, u, v - origin_row, layer);
}

/// Packed samples lie on a line through this slice of their run.
inline constexpr int kRunMiddle = kRun / 2 - 2;

/// The point that the coordinates of a whole run are computed from.
template <Sampling kSampling>
__device__ float3 run_anchor(const KernelTask& task, Index x, Index y, Index run_start) {
  const float z = static_cast<float>(run_start) - task.middle.z;
  return {static_cast<float>(x) - task.middle.x, static_cast<float>(y) - task.middle.y,
          kSampling == Sampling::packed ? z + (kRunMiddle + task.anchor) : z};
}

/// Adds one view to slices `first` to `first + kCount - 1` of a run. `slot` is the view's place in `texture`.
/// Packed, `first` and `kCount` are multiples of four.
template <Sampling kSampling, int kCount>
__device__ __forceinline__ void add_view(const KernelTask& task, const ViewMatrix& view, cudaTextureObject_t texture,
                                         int slot, float3 anchor, int first, float (&sums)[kCount]) {
  const float depth = apply(view.depth, anchor);
  const float u_depth = apply(view.u, anchor);
  const float v_depth = apply(view.v, anchor);
  if constexpr (kSampling == Sampling::packed) {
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
  } else {
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      const auto z = static_cast<float>(first + k);
      const float inverse = reciprocal(fmaf(z, view.depth.z, depth));
      const float u = __fmul_rn(fmaf(z, view.u.z, u_depth), inverse);
      const float v = __fmul_rn(fmaf(z, view.v.z, v_depth), inverse);
      const float value = sample<kSampling>(texture, slot, u, v, view.origin_row);
      sums[k] = fmaf(weight_at(view, inverse), value, sums[k]);
    }
  }
}

/// `add_view` on a helix, where each voxel has a weight of its own, and its depth does not change along z.
template <Sampling kSampling, int kStride, int kCount>
__device__ __forceinline__ void add_helical_view(const KernelTask& task, const ViewMatrix& matrix,
                                                 const HelixView& turn, const HelixColumn& column,
                                                 cudaTextureObject_t texture, int slot, float3 anchor, int first,
                                                 float (&sums)[kCount]) {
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
      const float value =
          sample<kSampling>(texture, slot, fmaf(z, step.x, start.x), fmaf(z, step.y, start.y), view.origin_row);
      sums[k] = fmaf(run.at(first + k), value, sums[k]);
    }
  });
}

/// Partitioned, a sum starts from the stored value, and its one owner stores it. Atomic, it starts from zero.
template <Writes kWrites>
__device__ float first_value(const KernelTask& task, Index voxel) {
  return kWrites == Writes::partitioned ? __ldcs(task.voxels + voxel) : 0.0F;
}

template <Writes kWrites>
__device__ void write_voxel(const KernelTask& task, Index voxel, float sum) {
  if constexpr (kWrites == Writes::partitioned) {
    __stcs(task.voxels + voxel, sum);
  } else {
    atomicAdd(task.voxels + voxel, sum);
  }
  if (task.write_counts != nullptr) atomicAdd(task.write_counts + voxel, 1U);
}

/// Calls launch.operator()<sampling, writes, stride>() with the three as constants. The stride is that of a helix's
/// weights, or else 0. A helix is never packed.
template <class Launcher>
void with_constants(const KernelTask& task, Sampling sampling, Writes writes, const Launcher& launch) {
  const auto choose = [&]<Writes kWrites>() {
    if (task.helix_views != nullptr) {
      return task.helix.with_stride([&]<int kStride>() {
        if (sampling == Sampling::exact) return launch.template operator()<Sampling::exact, kWrites, kStride>();
        return launch.template operator()<Sampling::bilinear, kWrites, kStride>();
      });
    }
    if (sampling == Sampling::packed) return launch.template operator()<Sampling::packed, kWrites, 0>();
    if (sampling == Sampling::exact) return launch.template operator()<Sampling::exact, kWrites, 0>();
    return launch.template operator()<Sampling::bilinear, kWrites, 0>();
  };
  if (writes == Writes::atomic) return choose.template operator()<Writes::atomic>();
  return choose.template operator()<Writes::partitioned>();
}

}  // namespace tomonest::cuda
