#pragma once

#include "reconstruction/projectors/strips/grid.cuh"
#include "reconstruction/projectors/strips/level_grid.cuh"
#include "reconstruction/projectors/strips/project.cuh"
#include "reconstruction/projectors/strips/transpose.cuh"

namespace tomonest::strips {

template <Form kForm, int kNumber = 0, class Use>
void with_run(int run, const Use& use) {
  if (run == kRuns[kNumber]) return use.template operator()<StripGrid<kForm, kRuns[kNumber]>>();
  if constexpr (kNumber + 1 < kRuns.size()) with_run<kForm, kNumber + 1>(run, use);
}

template <class Launcher, class Use>
void with_grid(Launcher /*launcher*/, const StripTask& task, const Launch& /*how*/, const Use& use) {
  switch (task.shape.form) {
    case Form::plain: return with_run<Form::plain>(task.shape.run, use);
    case Form::fine: return with_run<Form::fine>(task.shape.run, use);
    case Form::helical: return with_run<Form::helical>(task.shape.run, use);
    case Form::level: return use.template operator()<LevelGrid>();
  }
}

template <class Launcher, class Use>
void with_grid(Launcher /*launcher*/, const ProjectionTask& task, const Launch& /*how*/, const Use& use) {
  if (task.roomy) return use.template operator()<ProjectingGrid<2>>();
  use.template operator()<ProjectingGrid<1>>();
}

template <class Launcher, class Use>
void with_grid(Launcher /*launcher*/, const TransposeTask& task, const Launch& /*how*/, const Use& use) {
  if (task.roomy) return use.template operator()<TransposingGrid<8>>();
  use.template operator()<TransposingGrid<6>>();
}

/// A pillar passes over a view that does not see it at little cost, so only the mask counts.
__host__ __device__ inline Range views_to_sum(const ProjectionTask& task, const ViewMatrix* /*views*/, const Box& box) {
  return {0, task.mask.touches(box.x, box.y) ? task.view_count : 0};
}

/// Voxels that are set must be written beyond the mask too.
__host__ __device__ inline Range views_to_sum(const TransposeTask& task, const ViewMatrix* /*views*/, const Box& box) {
  return {0, !task.adds || task.mask.touches(box.x, box.y) ? task.view_count : 0};
}

}  // namespace tomonest::strips

namespace tomonest::cuda {

template void launch_grids(ThisLauncher, const strips::StripTask&, const Launch&, cudaStream_t);
template void launch_grids(ThisLauncher, const strips::ProjectionTask&, const Launch&, cudaStream_t);
template void launch_grids(ThisLauncher, const strips::TransposeTask&, const Launch&, cudaStream_t);

}  // namespace tomonest::cuda
