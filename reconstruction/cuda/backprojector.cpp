#include "reconstruction/cuda/backprojector.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/cuda/launch.hpp"
#include "reconstruction/cuda/sizes.hpp"
#include "reconstruction/cuda/store.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::cuda {
namespace {

/// Half of the pool, which leaves room for slots that are not yet free again.
Index fit_wave(const Launch& launch, Index sharers) {
  if (launch.pool > 0) {
    check(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, launch.pool), "sizing the launch pool");
  }
  if (launch.wave > 0) return launch.wave;
  std::size_t pool = 0;
  check(cudaDeviceGetLimit(&pool, cudaLimitDevRuntimePendingLaunchCount), "asking for the launch pool's size");
  return std::clamp<Index>(static_cast<Index>(pool) / 2 / sharers, 1, 1024);
}

/// A display's watchdog ends a kernel after about 2 s. A multiprocessor sums over 1e9 updates a second, so this takes a
/// tenth of that time. 0 if there is no watchdog.
Index updates_under_watchdog() {
  constexpr Index kPerMultiprocessor = 200'000'000;
  int gpu = 0;
  int watched = 0;
  int multiprocessors = 0;
  check(cudaGetDevice(&gpu), "asking for the GPU");
  check(cudaDeviceGetAttribute(&watched, cudaDevAttrKernelExecTimeout, gpu), "asking for a watchdog");
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu), "counting multiprocessors");
  return watched != 0 ? multiprocessors * kPerMultiprocessor : 0;
}

/// plane + offset * depth, which is the plane's coordinate moved by `offset` texels.
float4 matrix_row(const VoxelPlane& plane, const VoxelPlane& depth, double offset) {
  const Vec3 slope = plane.slope + offset * depth.slope;
  return {static_cast<float>(slope.x), static_cast<float>(slope.y), static_cast<float>(slope.z),
          static_cast<float>(plane.at_center + offset * depth.at_center)};
}

}  // namespace

Backprojector::Backprojector(const SystemGeometry& geometry, const Packing& packing, const BackprojectorSetup& setup,
                             cudaStream_t stream)
    : geometry_(geometry),
      packing_(setup.sampling == Sampling::packed ? &packing : nullptr),
      setup_(setup),
      stream_(stream),
      matrices_(setup.batch) {
  if (setup.batch > max_batch(setup.launch.kernel)) throw InputError("the batch has too many views for this kernel");
  if (packing_ != nullptr && !packing.usable) throw InputError("packed sampling cannot serve this geometry");
  if (setup.launch.kernel != Kernel::flat) setup_.launch.wave = fit_wave(setup.launch, setup.sharers);
  if (setup.launch.most_updates == 0) setup_.launch.most_updates = updates_under_watchdog();
  const Index added_rows = packing_ != nullptr ? 2 * packing.reach : 0;
  const Index levels = packing_ != nullptr ? packing.levels.count : 1;
  const Index per_texture = kMaxLayers / levels / kViewChunk * kViewChunk;
  std::vector<cudaTextureObject_t> handles;
  for (Index first = 0; first < setup.batch; first += per_texture) {
    textures_.emplace_back(packing_ != nullptr, geometry.columns, setup.rows + added_rows,
                           std::min(per_texture, setup.batch - first) * levels);
    handles.push_back(textures_.back().texture());
  }
  clear_async(counters_.get(), sizeof(Counters), stream);

  const Grid& grid = geometry.grid;
  task_.slab = grid.box();
  task_.middle = {static_cast<float>(grid.middle(0)), static_cast<float>(grid.middle(1)),
                  static_cast<float>(grid.middle(2))};
  task_.mask = geometry.mask;
  task_.first_texture = handles.at(0);
  task_.textures = tables_.add(handles, stream);
  task_.views_per_texture = static_cast<int>(per_texture);
  task_.extent = {static_cast<float>(geometry.columns), static_cast<float>(geometry.rows + added_rows)};
  task_.levels = packing.levels;
  task_.anchor = packing.anchor;
  task_.counters = counters_.get();
}

ViewMatrix Backprojector::matrix_of(Index view, Index window_row) const {
  const DetectorFromVoxel& from = geometry_.views[view];
  const auto weight = static_cast<float>(from.weight);
  // A window that ends with the detector ends with the texture too, so that samples beyond it meet the zero border and
  // not the rows of an earlier slab.
  const Index origin_row = std::min(window_row, round_up(geometry_.rows, 2) - setup_.rows);
  return {.u = matrix_row(from.column, from.depth, 0.5),
          .v = matrix_row(from.row, from.depth, 0.5 + (packing_ != nullptr ? packing_->reach : 0)),
          .depth = matrix_row(from.depth, from.depth, 0),
          .falloff = geometry_.distance_weighted ? weight : 0,
          .constant = geometry_.distance_weighted ? 0 : weight,
          .origin_row = static_cast<float>(origin_row),
          .window_row = static_cast<int>(window_row)};
}

void Backprojector::add(const float* pixels, Index view_floats, Range views, const Footprint& footprint, Range slices,
                        float* voxels) {
  if (views.size() > setup_.batch || footprint.rows > setup_.rows)
    throw InputError("the batch does not fit its textures");
  KernelTask task = task_;
  task.view_count = static_cast<int>(views.size());
  task.views = matrices_.send(views.size(), stream_, [&](Index i) {
    return matrix_of(views.begin + i, footprint.first_rows[views.begin + i]);
  });
  for (int first = 0; first < task.view_count; first += task.views_per_texture) {
    const FilteredViews filtered{pixels + first * view_floats, view_floats, static_cast<int>(geometry_.columns),
                                 static_cast<int>(footprint.rows), static_cast<int>(geometry_.rows)};
    store_views(filtered, task.views + first, std::min(task.views_per_texture, task.view_count - first), packing_,
                textures_[first / task.views_per_texture].surface(), task.counters, stream_);
  }
  const Index slice = geometry_.grid.slice_voxels();
  const Index most = setup_.launch.most_updates;
  const Index depth = most > 0 ? std::max<Index>(most / (slice * views.size() * kRun), 1) * kRun : slices.end;
  const Tiling parts({{0, 1}, {0, 1}, slices}, {.z = depth});
  for (Index i = 0; i < parts.count(); ++i) {
    task.slab.z = parts[i].z;
    const Index first = (parts[i].z.begin - slices.begin) * slice;
    task.voxels = voxels + first;
    task.write_counts = setup_.write_counts != nullptr ? setup_.write_counts + first : nullptr;
    if (setup_.launch.kernel == Kernel::flat) {
      launch_flat(task, setup_.sampling, setup_.launch.writes, stream_);
    } else {
      launch_parents(task, setup_.sampling, setup_.launch, stream_);
    }
  }
}

void Backprojector::verify(const Counters& counters) const {
  if (counters.failed_launches > 0) {
    throw MachineError(fmt::format("{} of {} child grids failed to launch on the device, in waves of {}: {}",
                                   counters.failed_launches, counters.failed_launches + counters.children,
                                   setup_.launch.wave,
                                   cudaGetErrorString(static_cast<cudaError_t>(counters.launch_error))));
  }
  if (counters.overflow != 0) {
    throw InputError(packing_ != nullptr ? "some pixels are so much larger than the rest that they overflow half "
                                           "floats; check for corrupt pixels, or set sampling: bilinear"
                                         : "some views hold values too large to filter; check for corrupt pixels");
  }
}

Index backproject(const SystemGeometry& geometry, const float* views, float* volume, BackprojectorSetup setup) {
  const Index count = geometry.view_count();
  const Footprint whole{round_up(geometry.rows, 2), std::vector<Index>(count)};
  setup.rows = whole.rows;
  if (setup.batch == 0)
    setup.batch = round_up(ceil_div(count, ceil_div(count, max_batch(setup.launch.kernel))), kViewGroup);
  const Packing packing = plan_packing(geometry);
  Backprojector backprojector(geometry, packing, setup, nullptr);
  const Index view_floats = geometry.rows * geometry.columns;
  for (Index first = 0; first < count; first += setup.batch) {
    backprojector.add(views + first * view_floats, view_floats, {first, std::min(first + setup.batch, count)}, whole,
                      geometry.grid.box().z, volume);
  }
  Counters counters;
  backprojector.copy_counters(&counters);
  wait(nullptr);
  backprojector.verify(counters);
  return static_cast<Index>(counters.children);
}

}  // namespace tomonest::cuda
