#include "reconstruction/projectors/strips/pair.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "reconstruction/cuda/backprojector.hpp"
#include "reconstruction/projectors/cuda/launch.hpp"
#include "reconstruction/projectors/strips/first_pass.hpp"
#include "reconstruction/projectors/strips/pair_plan.hpp"
#include "reconstruction/projectors/strips/pixels.hpp"

namespace tomonest::cuda {
namespace {

/// The sums of more views would spill out of the L2 cache.
constexpr Index kMostViews = 128;

/// The power of two by which a strip's values are multiplied before they are rounded to integers. A voxel is below 2^7,
/// so a ray's sum stays below 2^30, and a pillar's part of it within what `ProjectingGrid` can round.
int sum_exponent(const Grid& grid) {
  return std::min(23 - static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(grid.size[0], grid.size[1])))),
                  10);
}

class StripsPair : public ProjectorPair {
 public:
  StripsPair(const RayGeometry& geometry, const Launch& launch, const GpuShare& share)
      : geometry_(geometry),
        plan_(strips::pair_plan_for(geometry, share.shared_bytes)),
        launch_(launch),
        share_(share),
        rays_(joseph::rays_of(geometry)) {}

  Limits limits() const override {
    return {.margin = plan_.margin,
            .forward_step = plan_.depth,
            .adjoint_step = strips::kShapes[plan_.adjoint->shape].depth(),
            .most_slices = most_slices(),
            .most_views = kMostViews,
            .view_step = 2,
            .needs_peak = true,
            .adds_to_band = false};
  }

  Memory memory(const Capacity& capacity) const override {
    Memory memory = strips::FirstPass::memory(*plan_.adjoint, capacity.views, capacity.rows);
    memory += StagedTable<ViewMatrix>::memory(2 * capacity.views);
    memory += StagedTable<strips::ViewToResample>::memory(capacity.views);
    memory.gpu += scratch_floats(capacity) * kFloatBytes + geometry_.system.view_count() * Index{sizeof(RayBundle)} +
                  capacity.views * layer_bytes(geometry_.system.columns * kFloatBytes, capacity.rows);
    return memory;
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    stream_ = stream;
    rays_.bundles = tables_.add(geometry_.bundles, stream);
    scratch_ = device_array<float>(scratch_floats(capacity));
    matrices_.emplace(capacity.views);
    windows_.emplace(capacity.views);
    counted_ = pinned_array<Counters>(1);
    backprojector_.emplace(plan_.weighted, packing_,
                           BackprojectorSetup{.sampling = Sampling::strips,
                                              .launch = launch_,
                                              .batch = capacity.views,
                                              .rows = capacity.rows,
                                              .sharers = share_.workers,
                                              .strips = plan_.adjoint},
                           stream);
    launch_ = backprojector_->launch();
    footprint_.first_rows.resize(geometry_.system.view_count());
  }

  void begin(const Band& band, float peak) override {
    const Grid& grid = geometry_.grid();
    const Index rows = plan_.texel_rows(band.rows.size());
    const int exponent = half_float_exponent(peak);
    task_ = {.size = rays_.size,
             .mask = rays_.mask,
             .view_count = static_cast<int>(band.views.size()),
             .first_view = static_cast<int>(band.views.begin),
             .sums = reinterpret_cast<int2*>(scratch_.get()),
             .columns = static_cast<int>(plan_.upright.columns),
             .rows = static_cast<int>(rows),
             .depth = static_cast<int>(plan_.depth),
             .pillars = share_.shared_bytes >= strips::kPillarSharedBytes[1] ? 2 : 1,
             .dithered = plan_.dithered,
             .scale = std::ldexp(1.0F, exponent),
             .gain = std::ldexp(1.0F, sum_exponent(grid)),
             .counters = backprojector_->counters()};
    task_.views = matrices_->send(band.views.size(), stream_, [&](Index i) {
      ViewMatrix matrix = view_matrix(plan_.upright.views[band.views.begin + i], 1, false, 0);
      matrix.window_row = plan_.first_texel_row(band.views.begin + i, band.rows);
      return matrix;
    });
    clear_async(task_.sums, band.views.size() * rows * plan_.upright.columns * kFloatBytes, stream_);
  }

  void project(const Band& /*band*/, Range /*rows*/, Range slices, const float* voxels) override {
    strips::ProjectionTask task = task_;
    task.voxels = voxels;
    task.slab = geometry_.grid().box_of({slices.begin / plan_.depth, ceil_div(slices.end, plan_.depth)});
    if (launch_.kernel == Kernel::flat) {
      launch_flat(task, stream_);
    } else {
      launch_parents(task, launch_, stream_);
    }
  }

  void end(const Band& band) override {
    const strips::ViewToResample* windows = windows_->send(band.views.size(), stream_, [&](Index i) {
      const Index view = band.views.begin + i;
      return strips::ViewToResample{.pixels = plan_.pixels[view],
                                    .gain = plan_.sharpening[view],
                                    .first_texel_row = plan_.first_texel_row(view, band.rows)};
    });
    strips::make_pixels(task_, {.views = windows, .column_pitch = plan_.column_pitch, .resampled = plan_.resampled},
                        rays_, band, stream_);
  }

  void add_adjoint(const Band& band, float peak, Range slices, float* voxels) override {
    footprint_.rows = round_up(band.rows.size(), 2);
    std::fill_n(footprint_.first_rows.begin() + band.views.begin, band.views.size(), band.rows.begin);
    const Index view_floats = footprint_.rows * geometry_.system.columns;
    strips::weigh_pixels(rays_, band, {.first = scratch_.get(), .step = view_floats}, stream_);
    backprojector_->rescale(std::ldexp(1.0F, half_float_exponent(peak)));
    backprojector_->add(scratch_.get(), view_floats, band.views, footprint_, slices, voxels);
  }

  Index verify() override {
    backprojector_->copy_counters(counted_.get());
    wait(stream_);
    backprojector_->verify(*counted_);
    return static_cast<Index>(counted_->children);
  }

 private:
  /// A display's watchdog ends longer launches. This is 40 ms on an H100.
  Index most_slices() const {
    constexpr Index kMostVoxels = Index{3} << 29;
    return std::max<Index>(kMostVoxels / geometry_.grid().slice_voxels(), 1);
  }

  /// The forward projection's sums, or the adjoint's weighted band.
  Index scratch_floats(const Capacity& capacity) const {
    return capacity.views *
           std::max(plan_.texel_rows(capacity.rows) * plan_.upright.columns, capacity.rows * geometry_.system.columns);
  }

  const RayGeometry& geometry_;
  strips::PairPlan plan_;
  Launch launch_;
  GpuShare share_;
  joseph::Rays rays_;
  /// Strips do not read it.
  Packing packing_;
  cudaStream_t stream_ = nullptr;
  Tables tables_;
  DeviceArray<float> scratch_;
  std::optional<StagedTable<ViewMatrix>> matrices_;
  std::optional<StagedTable<strips::ViewToResample>> windows_;
  PinnedArray<Counters> counted_;
  std::optional<Backprojector> backprojector_;
  Footprint footprint_;
  /// Of the band that was begun.
  strips::ProjectionTask task_{};
};

}  // namespace

std::unique_ptr<ProjectorPair> make_strips_pair(const RayGeometry& geometry, const Launch& launch,
                                                const GpuShare& share) {
  return std::make_unique<StripsPair>(geometry, launch, share);
}

}  // namespace tomonest::cuda
