#include "reconstruction/cuda/backprojector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "reconstruction/core/error.hpp"
#include "reconstruction/projectors/cuda/launch.hpp"
#include "reconstruction/projectors/cuda/sizes.hpp"
#include "reconstruction/projectors/strips/first_pass.hpp"
#include "reconstruction/projectors/texture/store.hpp"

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

/// Of the current GPU.
int attribute(cudaDeviceAttr which) {
  int gpu = 0;
  int value = 0;
  check(cudaGetDevice(&gpu), "asking for the GPU");
  check(cudaDeviceGetAttribute(&value, which, gpu), "asking for a GPU's properties");
  return value;
}

/// A display's watchdog ends a kernel after about 2 s. A multiprocessor sums over 1e9 updates a second, so this takes a
/// tenth of that time. 0 if there is no watchdog.
Index updates_under_watchdog() {
  constexpr Index kPerMultiprocessor = 200'000'000;
  return attribute(cudaDevAttrKernelExecTimeout) != 0 ? attribute(cudaDevAttrMultiProcessorCount) * kPerMultiprocessor
                                                      : 0;
}

bool uses_half_floats(Sampling sampling) { return sampling == Sampling::packed || sampling == Sampling::strips; }

Index most_views(const BackprojectorSetup& setup) {
  return setup.sampling == Sampling::strips ? strips::kMostBatch : max_batch(setup.launch.kernel);
}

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
  return std::ldexp(1.0F, half_float_exponent(std::bit_cast<float>(peak)));
}

}  // namespace

Backprojector::Backprojector(const SystemGeometry& geometry, const Packing& packing, const BackprojectorSetup& setup,
                             cudaStream_t stream)
    : geometry_(geometry),
      packing_(setup.sampling == Sampling::packed ? &packing : nullptr),
      setup_(setup),
      stream_(stream),
      matrices_(setup.batch) {
  if (setup.sampling == Sampling::strips) {
    if (10 * attribute(cudaDevAttrComputeCapabilityMajor) < strips::kFirstArchitecture)
      throw MachineError("this GPU is too old for sampling: strips");
    if (!setup.strips) {
      setup_.strips = std::make_shared<strips::Plan>(
          strips::plan_for(geometry, attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)));
    }
    strips::require_usable(*setup_.strips, setup.launch.kernel);
    first_pass_ = std::make_shared<strips::FirstPass>(*setup_.strips, setup.batch, setup.rows, setup.scale, stream);
  }
  if (uses_half_floats(setup.sampling)) peaks_ = device_array<unsigned>(setup.batch);
  if (setup.batch > most_views(setup)) throw InputError("the batch has too many views for this kernel");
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
  task_.helix = geometry.helix;
  task_.helix_views = tables_.add(geometry.helix_views, stream);
  task_.upright.peaks = peaks_.get();
  task_.upright.shares = setup.launch.writes == Writes::atomic ? kTileShares : 1;
}

ViewMatrix Backprojector::matrix_of(Index view, Index window_row) const {
  const DetectorFromVoxel& from = geometry_.views[view];
  ViewMatrix matrix = view_matrix(from, from.weight / setup_.scale, geometry_.distance_weighted,
                                  packing_ != nullptr ? packing_->reach : 0);
  // A window that ends with the detector ends with the texture too, so that samples beyond it meet the zero border and
  // not the rows of an earlier slab.
  matrix.origin_row = static_cast<float>(std::min(window_row, round_up(geometry_.rows, 2) - setup_.rows));
  matrix.window_row = static_cast<int>(window_row);
  return matrix;
}

void Backprojector::add(const float* pixels, Index view_floats, Range views, const Footprint& footprint, Range slices,
                        float* voxels) {
  if (views.size() > setup_.batch || footprint.rows > setup_.rows)
    throw InputError("the batch does not fit its textures");
  KernelTask task = task_;
  task.view_count = static_cast<int>(views.size());
  if (task.helix_views != nullptr) task.helix_views += views.begin;
  task.views = matrices_.send(views.size(), stream_, [&](Index i) {
    return matrix_of(views.begin + i, footprint.first_rows[views.begin + i]);
  });
  if (peaks_) clear_async(peaks_.get(), views.size() * Index{sizeof(unsigned)}, stream_);
  for (int first = 0; first < task.view_count; first += task.views_per_texture) {
    const FilteredViews filtered{.pixels = pixels + first * view_floats,
                                 .view_floats = view_floats,
                                 .columns = static_cast<int>(geometry_.columns),
                                 .rows = static_cast<int>(footprint.rows),
                                 .detector_rows = static_cast<int>(geometry_.rows),
                                 .scale = setup_.scale,
                                 .peaks = peaks_ ? peaks_.get() + first : nullptr};
    store_views(filtered, task.views + first, std::min(task.views_per_texture, task.view_count - first), packing_,
                textures_[first / task.views_per_texture].surface(), task.counters, stream_);
  }
  if (first_pass_) first_pass_->run(views, footprint, task);
  launch_in_parts(task, slices, voxels);
}

void Backprojector::rescale(float scale) {
  setup_.scale = scale;
  if (first_pass_) first_pass_->rescale(scale);
}

void Backprojector::launch_in_parts(KernelTask task, Range slices, float* voxels) const {
  const Index slice = geometry_.grid.slice_voxels();
  const Index run = first_pass_ ? strips::kShapes[setup_.strips->shape].depth() : kRun;
  const Index most = setup_.launch.most_updates;
  const Index depth = most > 0 ? std::max<Index>(most / (slice * task.view_count * run), 1) * run : slices.end;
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
  if (counters.overflow != 0) throw InputError("some views hold values too large to filter; check for corrupt pixels");
  if (counters.misfit != 0) {
    throw MachineError("a strip was larger than its plan allows, which is a fault of tomonest's; set sampling: exact");
  }
}

Index backproject(const SystemGeometry& geometry, const float* views, float* volume, BackprojectorSetup setup) {
  const Index count = geometry.view_count();
  const Footprint whole{round_up(geometry.rows, 2), std::vector<Index>(count)};
  setup.rows = whole.rows;
  if (setup.batch == 0) setup.batch = round_up(ceil_div(count, ceil_div(count, most_views(setup))), kViewGroup);
  setup.scale = uses_half_floats(setup.sampling) ? scale_for(geometry, views, setup.batch) : 1;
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
