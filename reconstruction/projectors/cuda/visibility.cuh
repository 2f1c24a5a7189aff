#pragma once

#include "reconstruction/projectors/cuda/kernel_task.hpp"
#include "reconstruction/projectors/strips/projection_task.hpp"

namespace tomonest::cuda {

/// False only if every sample of the box in this view is zero: all eight corners lie beyond one edge of the detector.
__host__ __device__ inline bool may_see(const KernelTask& task, const ViewMatrix& view, const Box& box) {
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
__host__ __device__ inline Range views_to_sum(const KernelTask& task, const ViewMatrix* views, const Box& box) {
  if (!task.mask.touches(box.x, box.y)) return {};
  Range range{0, task.view_count};
  while (!range.empty() && !may_see(task, views[range.begin], box)) ++range.begin;
  while (!range.empty() && !may_see(task, views[range.end - 1], box)) --range.end;
  return range;
}

/// A tile passes over a view that does not see it at little cost, so only the mask counts.
__host__ __device__ inline Range views_to_sum(const strips::ProjectionTask& task, const ViewMatrix* /*views*/,
                                              const Box& box) {
  return {0, task.mask.touches(box.x, box.y) ? task.view_count : 0};
}

}  // namespace tomonest::cuda
