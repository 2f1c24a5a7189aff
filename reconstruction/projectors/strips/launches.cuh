#pragma once

#include "reconstruction/projectors/strips/grid.cuh"
#include "reconstruction/projectors/strips/project.cuh"

namespace tomonest::strips {

template <int kShape = 0, class Launcher, class Use>
void with_grid(Launcher launcher, const StripTask& task, const Launch& how, const Use& use) {
  if (task.upright.shape == kShape) return use.template operator()<StripGrid<kShape>>();
  if constexpr (kShape + 1 < kShapes.size()) with_grid<kShape + 1>(launcher, task, how, use);
}

template <class Launcher, class Use>
void with_grid(Launcher /*launcher*/, const ProjectionTask& task, const Launch& /*how*/, const Use& use) {
  if (task.pillars == 2) return use.template operator()<ProjectingGrid<2>>();
  use.template operator()<ProjectingGrid<1>>();
}

/// A pillar passes over a view that does not see it at little cost, so only the mask counts.
__host__ __device__ inline Range views_to_sum(const ProjectionTask& task, const ViewMatrix* /*views*/, const Box& box) {
  return {0, task.mask.touches(box.x, box.y) ? task.view_count : 0};
}

}  // namespace tomonest::strips

namespace tomonest::cuda {

template void launch_grids(ThisLauncher, const strips::StripTask&, const Launch&, cudaStream_t);
template void launch_grids(ThisLauncher, const strips::ProjectionTask&, const Launch&, cudaStream_t);

}  // namespace tomonest::cuda
