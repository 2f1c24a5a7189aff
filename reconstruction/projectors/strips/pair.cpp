#include "reconstruction/projectors/strips/pair.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "reconstruction/device/cuda/launch_tree.hpp"
#include "reconstruction/projectors/strips/pixels.hpp"

namespace tomonest::strips {
namespace {

/// A slab that lies elsewhere is fetched once for so many views, which take several launches.
constexpr Index kMostPairViews = Index{2} * kMostPillarViews;
/// A display's watchdog ends longer launches. This is 40 ms on an H100.
constexpr Index kMostVoxels = Index{3} << 29;

/// An H100's times in either direction: for an update, and to load a voxel and store it.
constexpr double kUpdateSeconds = 2e-13;
constexpr double kVoxelSeconds = 2e-12;

/// The power of two by which a strip's values are multiplied before they are rounded to integers. A voxel is below 2^7,
/// so a ray's sum stays below 2^30, and a pillar's part of it within what `ProjectingGrid` can round.
int sum_exponent(const Grid& grid) {
  return std::min(23 - static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(grid.size[0], grid.size[1])))),
                  10);
}

class Pair : public Projector {
 public:
  Pair(const std::shared_ptr<const PairPlan>& plan, const ProjectorNeeds& needs, const DeviceInfo& device)
      : plan_(plan),
        grid_(needs.geometry.grid),
        launch_(needs.launch),
        device_(device),
        bundles_(needs.rays->bundles),
        rays_(joseph::rays_of(*needs.rays)) {}

  Limits limits() const override {
    return {.margin = plan_->margin,
            .most_views = kMostPairViews,
            .view_step = 2,
            .run = plan_->depth,
            .most_slices = std::max<Index>(kMostVoxels / grid_.slice_voxels(), plan_->depth),
            .uses_half_floats = true,
            .projects = true,
            .slice_step = plan_->depth,
            .adds_to_band = false};
  }

  Memory memory(const Capacity& capacity) const override {
    Memory memory = cuda::StagedTable<cuda::ViewMatrix>::memory(capacity.views);
    memory += cuda::StagedTable<ViewToResample>::memory(capacity.views);
    memory.gpu += texel_count(capacity) * kFloatBytes + std::ssize(bundles_) * Index{sizeof(RayBundle)};
    return memory;
  }

  double seconds(const Capacity& capacity) const override {
    const auto voxels = static_cast<double>(grid_.slice_voxels() * round_up(capacity.slices, plan_->depth));
    return device_.scaled(voxels * (kVoxelSeconds + kUpdateSeconds * static_cast<double>(capacity.views)));
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    stream_ = stream;
    tree_.emplace(launch_, device_.workers, stream);
    rays_.bundles = tables_.add(bundles_, stream);
    texels_ = cuda::device_array<float>(texel_count(capacity));
    matrices_.emplace(capacity.views);
    windows_.emplace(capacity.views);
  }

  void begin(const Band& band) override {
    projection_ = {task_for(band, scale_.pending), nullptr, reinterpret_cast<int2*>(texels_.get()),
                   std::ldexp(1.0F, sum_exponent(grid_))};
    const Index texels = texel_count({.views = band.views.size(), .rows = band.rows.size()});
    cuda::clear_async(projection_.sums, texels * kFloatBytes, stream_);
  }

  void project(const Band& /*band*/, Range /*rows*/, Range slices, const float* voxels) override {
    for (const Range views : launches_of(projection_)) {
      ProjectionTask task = part_of(projection_, views, slices);
      task.voxels = voxels;
      task.sums += views.begin * task.rows * (task.columns / 2);
      tree_->launch(task);
    }
  }

  void end(const Band& band) override { make_pixels(projection_, texels_for(band), rays_, band, stream_); }

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    transpose(slab, batch, voxels, true);
  }
  bool backproject_anew(const Slab& slab, const Views& batch, float* voxels) override {
    transpose(slab, batch, voxels, false);
    return true;
  }

  void submit(int buffer) override { tree_->submit(buffer); }
  void verify(int buffer) override { tree_->verify(buffer); }
  void report(Tally& tally) override { tally.child_grids += tree_ ? tree_->take_child_grids() : 0; }

 private:
  Index texel_count(const Capacity& capacity) const {
    const Index rows = plan_->texel_rows(std::max(capacity.rows, capacity.band_rows));
    return capacity.views * rows * plan_->upright.columns + Index{2} * kSpareSums;
  }

  /// Nearly equal parts of the task's views, in whole pairs.
  static std::vector<Range> launches_of(const PillarTask& task) {
    return slabs_of({0, task.view_count},
                    round_up(ceil_div(task.view_count, ceil_div(task.view_count, kMostPillarViews)), 2));
  }

  template <class Task>
  Task part_of(Task task, Range views, Range slices) const {
    task.slab = grid_.box_of({slices.begin / plan_->depth, ceil_div(slices.end, plan_->depth)});
    task.views += views.begin;
    task.view_count = static_cast<int>(views.size());
    task.first_view += static_cast<int>(views.begin);
    return task;
  }

  /// It sends the views' matrices.
  PillarTask task_for(const Band& band, float scale) {
    const cuda::ViewMatrix* views = matrices_->send(band.views.size(), stream_, [&](Index i) {
      cuda::ViewMatrix matrix = cuda::view_matrix(plan_->upright.views[band.views.begin + i], 1, false, 0);
      matrix.window_row = plan_->first_texel_row(band.views.begin + i, band.rows);
      return matrix;
    });
    return {.size = rays_.size,
            .mask = rays_.mask,
            .views = views,
            .view_count = static_cast<int>(band.views.size()),
            .first_view = static_cast<int>(band.views.begin),
            .columns = static_cast<int>(plan_->upright.columns),
            .rows = static_cast<int>(plan_->texel_rows(band.rows.size())),
            .depth = static_cast<int>(plan_->depth),
            .dithered = plan_->dithered,
            .roomy = device_.shared_bytes >= kPairSharedBytes[1],
            .scale = scale,
            .counters = tree_->counters()};
  }

  /// It sends the views' windows.
  Texels texels_for(const Band& band) {
    const ViewToResample* windows = windows_->send(band.views.size(), stream_, [&](Index i) {
      const Index view = band.views.begin + i;
      return ViewToResample{.pixels = plan_->pixels[view],
                            .gain = plan_->sharpening[view],
                            .first_texel_row = plan_->first_texel_row(view, band.rows)};
    });
    return {.views = windows, .column_pitch = plan_->column_pitch, .resampled = plan_->resampled};
  }

  void transpose(const Slab& slab, const Views& batch, float* voxels, bool adds) {
    const Band band = Band::of(batch);
    const TransposeTask whole{task_for(band, static_cast<float>(scale_.pending / plan_->texel_mm)), voxels,
                              reinterpret_cast<uint4*>(texels_.get())};
    make_texels(whole, texels_for(band), rays_, band, stream_);
    for (const Range views : launches_of(whole)) {
      TransposeTask task = part_of(whole, views, slab.slices);
      task.texels += views.begin * task.rows * (task.columns / kChunk);
      task.adds = adds || views.begin > 0;
      tree_->launch(task);
    }
  }

  std::shared_ptr<const PairPlan> plan_;
  const Grid& grid_;
  Launch launch_;
  DeviceInfo device_;
  const std::vector<RayBundle>& bundles_;
  joseph::Rays rays_;
  cudaStream_t stream_ = nullptr;
  std::optional<cuda::LaunchTree> tree_;
  cuda::Tables tables_;
  /// The forward projection's sums, or the transpose's half floats.
  cuda::DeviceArray<float> texels_;
  std::optional<cuda::StagedTable<cuda::ViewMatrix>> matrices_;
  std::optional<cuda::StagedTable<ViewToResample>> windows_;
  /// Of the band that was begun.
  ProjectionTask projection_{};
};

}  // namespace

std::unique_ptr<Projector> make_pair(const std::shared_ptr<const PairPlan>& plan, const ProjectorNeeds& needs,
                                     const DeviceInfo& device) {
  return std::make_unique<Pair>(plan, needs, device);
}

}  // namespace tomonest::strips
