#include "reconstruction/cuda/backprojector.hpp"

#include <bit>

#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"
#include "reconstruction/projectors/texture/store.hpp"

namespace tomonest::cuda {
namespace {

/// From the first batch that is not all zeros. A larger view after it gets a scale of its own.
float scale_for(const SystemGeometry& geometry, const float* views, Index batch) {
  const Index view_floats = geometry.rows * geometry.columns;
  const auto rows = static_cast<int>(geometry.rows);
  const DeviceArray<unsigned> on_device = device_array<unsigned>(1);
  clear_async(on_device.get(), sizeof(unsigned), nullptr);
  unsigned peak = 0;
  for (Index first = 0; first < geometry.view_count() && peak == 0; first += batch) {
    find_peak({views + first * view_floats, view_floats, static_cast<int>(geometry.columns), rows, rows},
              static_cast<int>(std::min(batch, geometry.view_count() - first)), on_device.get(), nullptr);
    copy_async(&peak, on_device.get(), sizeof(peak), nullptr);
    wait(nullptr);
  }
  return half_float_scale(std::bit_cast<float>(peak));
}

Target current_gpu() {
  int gpu = 0;
  check(cudaGetDevice(&gpu), "asking for the GPU");
  return {.device = Device::cuda,
          .gpus = {gpu},
          .multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
          .architectures = {10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                            attribute(cudaDevAttrComputeCapabilityMinor)},
          .shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
}

}  // namespace

Index backproject(const SystemGeometry& geometry, const float* views, float* volume, BackprojectorSetup setup) {
  const Observer nobody;
  Target target = current_gpu();
  const ProjectorNeeds needs{.geometry = geometry,
                             .sampling = setup.sampling,
                             .launch = setup.launch,
                             .write_counts = setup.write_counts,
                             .observer = nobody};
  const std::unique_ptr<Projector> projector = choose_projector(needs, target)(target.info(0));
  const Projector::Limits limits = projector->limits();

  const Index count = geometry.view_count();
  if (setup.batch == 0) setup.batch = round_up(ceil_div(count, ceil_div(count, limits.most_views)), kViewGroup);
  if (limits.uses_half_floats) projector->set_scale({.pending = scale_for(geometry, views, setup.batch)});
  const Range rows{0, round_up(geometry.rows, 2)};
  projector->allocate({.views = setup.batch, .rows = rows.size(), .slices = geometry.grid.size[2]}, nullptr);

  const Index view_floats = geometry.rows * geometry.columns;
  for (const Range batch : slabs_of({0, count}, setup.batch)) {
    // A projector only reads its input.
    auto* pixels = reinterpret_cast<std::byte*>(const_cast<float*>(views) + batch.begin * view_floats);
    projector->backproject({.slices = geometry.grid.box().z},
                           {.windows = {batch, std::vector(batch.size(), rows)},
                            .pixels = pixels,
                            .view_bytes = view_floats * kFloatBytes},
                           volume);
  }
  projector->submit(0);
  projector->verify(0);
  Tally tally;
  projector->report(tally);
  return tally.child_grids;
}

}  // namespace tomonest::cuda
