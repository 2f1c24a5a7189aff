#pragma once

#include "reconstruction/device/cuda/constants.cuh"
#include "reconstruction/projectors/cuda/task.hpp"

// What the kernels of all back-projectors share. Each product in them is spelt out, so that the compiler cannot
// contract it one way in one kernel and another way in the next: the texture unit rounds coordinates to 1/256 texel,
// and a last bit that differed would show.

namespace tomonest::cuda {

__device__ inline float apply(float4 row, float3 voxel) {
  return fmaf(row.x, voxel.x, fmaf(row.y, voxel.y, fmaf(row.z, voxel.z, row.w)));
}

__device__ inline float weight_at(const ViewMatrix& view, float inverse_depth) {
  return fmaf(__fmul_rn(inverse_depth, inverse_depth), view.falloff, view.constant);
}

/// Partitioned, a sum starts from the stored value, and its one owner stores it. Atomic, it starts from zero.
template <Writes kWrites>
__device__ float first_value(const BackprojectTask& task, Index voxel) {
  return kWrites == Writes::partitioned ? __ldcs(task.voxels + voxel) : 0.0F;
}

template <Writes kWrites>
__device__ void write_voxel(const BackprojectTask& task, Index voxel, float sum) {
  if constexpr (kWrites == Writes::partitioned) {
    __stcs(task.voxels + voxel, sum);
  } else {
    atomicAdd(task.voxels + voxel, sum);
  }
  if (task.write_counts != nullptr) atomicAdd(task.write_counts + voxel, 1U);
}

/// False only if every sample of the box in this view is zero: all eight corners lie beyond one edge of the detector.
__host__ __device__ inline bool may_see(const BackprojectTask& task, const ViewMatrix& view, const Box& box) {
  constexpr float kSlack = 2;
  unsigned beyond = 0xF;
  for (int corner = 0; corner < 8 && beyond != 0; ++corner) {
    const auto end = [&](Range range, int bit) {
      return static_cast<float>(corner & bit ? range.end - 1 : range.begin);
    };
    const float3 voxel{end(box.x, 1) - task.middle.x, end(box.y, 2) - task.middle.y, end(box.z, 4) - task.middle.z};
    const auto at = [&](float4 row) { return row.x * voxel.x + row.y * voxel.y + row.z * voxel.z + row.w; };
    const float depth = at(view.depth);
    if (depth <= 0) return true;
    const float u = at(view.u) / depth;
    const float v = at(view.v) / depth;
    beyond &=
        (u < -kSlack) | (u > task.extent.x + kSlack) << 1 | (v < -kSlack) << 2 | (v > task.extent.y + kSlack) << 3;
  }
  return beyond == 0;
}

/// From the first view of the batch that sees the box to the last. Empty if the box needs no work.
__host__ __device__ inline Range views_to_sum(const BackprojectTask& task, const ViewMatrix* views, const Box& box) {
  if (!task.mask.touches(box.x, box.y)) return {};
  Range range{0, task.view_count};
  while (!range.empty() && !may_see(task, views[range.begin], box)) ++range.begin;
  while (!range.empty() && !may_see(task, views[range.end - 1], box)) --range.end;
  return range;
}

}  // namespace tomonest::cuda
