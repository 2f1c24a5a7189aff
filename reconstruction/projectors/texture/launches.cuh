#pragma once

#include "reconstruction/projectors/texture/block.cuh"
#include "reconstruction/projectors/texture/tile.cuh"

namespace tomonest::cuda {

/// Calls use.operator()<Grid>() with the grid for a tile or a whole slab, or with that for a block. `kStride` is that
/// of a helix's weights, or else 0.
template <class Sampler, int kStride, class Launcher, class Use>
void with_texture_grid(Launcher /*launcher*/, const Box& slab, const Launch& how, const Use& use) {
  if constexpr (kStride == 0) {
    // A single slice is a common job, and would take as long as a whole run.
    if (slab.z.end <= Sampler::kFetchSlices && how.kernel != Kernel::blocks && how.writes == Writes::partitioned)
      return use.template operator()<TileGrid<Sampler, Writes::partitioned, 0, Sampler::kFetchSlices>>();
  }
  const auto choose = [&]<Writes kWrites>() {
    if constexpr (std::is_same_v<Launcher, FromParents>) {
      if (how.kernel == Kernel::blocks) return use.template operator()<BlockGrid<Sampler, kWrites, kStride>>();
    }
    use.template operator()<TileGrid<Sampler, kWrites, kStride>>();
  };
  if (how.writes == Writes::atomic) return choose.template operator()<Writes::atomic>();
  choose.template operator()<Writes::partitioned>();
}

template <class Launcher, class Use>
void with_grid(Launcher launcher, const PlainTask& task, const Launch& how, const Use& use) {
  const auto choose = [&]<int kStride>() {
    if (task.exact) return with_texture_grid<PlainSampler<true>, kStride>(launcher, task.slab, how, use);
    with_texture_grid<PlainSampler<false>, kStride>(launcher, task.slab, how, use);
  };
  if (task.helix_views != nullptr) return task.helix.with_stride(choose);
  choose.template operator()<0>();
}

template void launch_grids(ThisLauncher, const PlainTask&, const Launch&, cudaStream_t);

}  // namespace tomonest::cuda
