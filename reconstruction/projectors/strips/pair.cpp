#include "reconstruction/projectors/strips/pair.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "reconstruction/projectors/strips/backprojector.hpp"
#include "reconstruction/projectors/strips/pixels.hpp"

namespace tomonest::strips {
namespace {

/// The sums of more views would spill out of the L2 cache.
constexpr Index kMostPairViews = 128;
/// A display's watchdog ends longer launches. This is 40 ms on an H100.
constexpr Index kMostVoxels = Index{3} << 29;

/// The power of two by which a strip's values are multiplied before they are rounded to integers. A voxel is below 2^7,
/// so a ray's sum stays below 2^30, and a pillar's part of it within what `ProjectingGrid` can round.
int sum_exponent(const Grid& grid) {
  return std::min(23 - static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(grid.size[0], grid.size[1])))),
                  10);
}

class Pair : public Backprojector {
 public:
  Pair(const std::shared_ptr<const PairPlan>& plan, const ProjectorNeeds& needs, const DeviceInfo& device)
      : Backprojector(plan->weighted, plan->adjoint, needs, device),
        plan_(plan),
        bundles_(needs.rays->bundles),
        rays_(joseph::rays_of(*needs.rays)) {}

  Limits limits() const override {
    Limits limits = Backprojector::limits();
    limits.margin = plan_->margin;
    limits.most_views = kMostPairViews;
    limits.most_slices = std::max<Index>(kMostVoxels / geometry_.grid.slice_voxels(), 1);
    limits.projects = true;
    limits.forward_step = plan_->depth;
    limits.adds_to_band = false;
    return limits;
  }

  Memory memory(const Capacity& capacity) const override {
    Memory memory = Backprojector::memory(capacity);
    memory += cuda::StagedTable<cuda::ViewMatrix>::memory(capacity.views);
    memory += cuda::StagedTable<ViewToResample>::memory(capacity.views);
    memory.gpu += scratch_floats(capacity) * kFloatBytes + std::ssize(bundles_) * Index{sizeof(RayBundle)};
    return memory;
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    Backprojector::allocate(capacity, stream);
    rays_.bundles = tables_.add(bundles_, stream);
    scratch_ = cuda::device_array<float>(scratch_floats(capacity));
    matrices_.emplace(capacity.views);
    windows_.emplace(capacity.views);
  }

  void begin(const Band& band) override {
    const Grid& grid = geometry_.grid;
    const Index rows = plan_->texel_rows(band.rows.size());
    task_ = {.size = rays_.size,
             .mask = rays_.mask,
             .view_count = static_cast<int>(band.views.size()),
             .first_view = static_cast<int>(band.views.begin),
             .sums = reinterpret_cast<int2*>(scratch_.get()),
             .columns = static_cast<int>(plan_->upright.columns),
             .rows = static_cast<int>(rows),
             .depth = static_cast<int>(plan_->depth),
             .pillars = device_.shared_bytes >= kPillarSharedBytes[1] ? 2 : 1,
             .dithered = plan_->dithered,
             .scale = scale_.pending,
             .gain = std::ldexp(1.0F, sum_exponent(grid)),
             .counters = tree_->counters()};
    task_.views = matrices_->send(band.views.size(), stream_, [&](Index i) {
      cuda::ViewMatrix matrix = cuda::view_matrix(plan_->upright.views[band.views.begin + i], 1, false, 0);
      matrix.window_row = plan_->first_texel_row(band.views.begin + i, band.rows);
      return matrix;
    });
    cuda::clear_async(task_.sums, band.views.size() * rows * plan_->upright.columns * kFloatBytes, stream_);
  }

  void project(const Band& /*band*/, Range /*rows*/, Range slices, const float* voxels) override {
    ProjectionTask task = task_;
    task.voxels = voxels;
    task.slab = geometry_.grid.box_of({slices.begin / plan_->depth, ceil_div(slices.end, plan_->depth)});
    tree_->launch(task);
  }

  void end(const Band& band) override {
    const ViewToResample* windows = windows_->send(band.views.size(), stream_, [&](Index i) {
      const Index view = band.views.begin + i;
      return ViewToResample{.pixels = plan_->pixels[view],
                            .gain = plan_->sharpening[view],
                            .first_texel_row = plan_->first_texel_row(view, band.rows)};
    });
    make_pixels(task_, {.views = windows, .column_pitch = plan_->column_pitch, .resampled = plan_->resampled}, rays_,
                band, stream_);
  }

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    const Band band = Band::of(batch);
    const Range rows{band.rows.begin, band.rows.begin + round_up(band.rows.size(), 2)};
    const Views weighted{.windows = {band.views, std::vector(band.views.size(), rows)},
                         .pixels = reinterpret_cast<std::byte*>(scratch_.get()),
                         .view_bytes = rows.size() * geometry_.columns * kFloatBytes};
    weigh_pixels(rays_, band, Band::of(weighted).pixels, stream_);
    Backprojector::backproject(slab, weighted, voxels);
  }

 private:
  /// The forward projection's sums, or the adjoint's weighted band.
  Index scratch_floats(const Capacity& capacity) const {
    return capacity.views *
           std::max(plan_->texel_rows(capacity.rows) * plan_->upright.columns, capacity.rows * geometry_.columns);
  }

  std::shared_ptr<const PairPlan> plan_;
  const std::vector<RayBundle>& bundles_;
  joseph::Rays rays_;
  cuda::DeviceArray<float> scratch_;
  std::optional<cuda::StagedTable<cuda::ViewMatrix>> matrices_;
  std::optional<cuda::StagedTable<ViewToResample>> windows_;
  /// Of the band that was begun.
  ProjectionTask task_{};
};

}  // namespace

std::unique_ptr<Projector> make_pair(const std::shared_ptr<const PairPlan>& plan, const ProjectorNeeds& needs,
                                     const DeviceInfo& device) {
  return std::make_unique<Pair>(plan, needs, device);
}

}  // namespace tomonest::strips
