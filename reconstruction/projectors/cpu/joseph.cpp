#include "reconstruction/projectors/cpu/joseph.hpp"

#include <algorithm>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::cpu {
namespace {

/// A task takes each brick through this many views, so that it fetches the brick once for all of them.
constexpr Index kTaskViews = 4;
/// Narrower parts of a view would leave lanes idle.
constexpr Index kFewestColumns = 64;

/// About one core's time to add a view to a voxel.
constexpr double kRayUpdateSeconds = 3e-9;

class Joseph : public Projector {
 public:
  Joseph(const RayGeometry& geometry, const Observer& observer)
      : geometry_(geometry), observer_(observer), brick_floats_(PaddedBrick::padded(bricks_of({0, 1})[0]).count()) {}

  Limits limits() const override {
    return {.margin = geometry_.margin,
            .most_views = kMaxViews,
            .run = kJosephBrick.z,
            .projects = true,
            .slice_step = kJosephBrick.z};
  }

  Memory memory(const Capacity& /*capacity*/) const override {
    return {.host = (bricks_of({0, 1}).count() + thread_count()) * brick_floats_ * kFloatBytes};
  }

  double seconds(const Capacity& capacity) const override {
    const Index voxels = geometry_.grid().slice_voxels() * round_up(capacity.slices, kJosephBrick.z);
    // To copy a brick costs about as much as a view.
    return kRayUpdateSeconds * static_cast<double>(voxels * (capacity.views + 1)) / thread_count();
  }

  void allocate(const Capacity& /*capacity*/, DeviceStream /*stream*/) override {
    layer_ = HostBuffer(bricks_of({0, 1}).count() * brick_floats_ * kFloatBytes);
  }

  void project(const Band& band, Range /*rows*/, Range slices, const float* voxels) override {
    const Range columns{0, geometry_.system.columns};
    const Index groups = ceil_div(band.views.size(), kTaskViews);
    const Index parts = std::min(ceil_div(Index{4} * thread_count(), groups), ceil_div(columns.size(), kFewestColumns));
    for (Index z = slices.begin; z < slices.end; z += kJosephBrick.z) {
      const std::vector<PaddedBrick> bricks = pad_layer(z, geometry_.grid().box_of(slices), voxels);
      parallel_for(groups * parts, [&](Index task) {
        observer_.check_stop();
        const Range views = share_of(band.views, task / parts, groups);
        for (const PaddedBrick& brick : bricks) {
          for (Index view = views.begin; view < views.end; ++view)
            project_brick(geometry_, brick, band, view, share_of(columns, task % parts, parts));
        }
      });
    }
  }

  void backproject(const Slab& whole, const Views& batch, float* voxels) override {
    const Band band = Band::of(batch);
    const Range slices = whole.slices;
    const Box slab = geometry_.grid().box_of(slices);
    const Tiling bricks = bricks_of(slices);
    parallel_for(bricks.count(), [&](Index i) {
      if (!geometry_.system.mask.touches(bricks[i].x, bricks[i].y)) return;
      std::vector<float> floats(brick_floats_);
      const PaddedBrick brick{.box = bricks[i], .floats = floats.data()};
      for_each_run(brick, slab, [&](float* own, Index first, Index count) { std::copy_n(voxels + first, count, own); });
      for (Index view = band.views.begin; view < band.views.end; ++view) {
        observer_.check_stop();
        spread_over_brick(geometry_, brick, band, view);
      }
      for_each_run(brick, slab, [&](float* own, Index first, Index count) { std::copy_n(own, count, voxels + first); });
    });
  }

 private:
  /// The bricks that hold some of `slices`. They are whole, so that no sum depends on a slab.
  Tiling bricks_of(Range slices) const {
    const Grid& grid = geometry_.grid();
    return {Tiling(grid.box_of(slices), kJosephBrick).whole_cells() & grid.box(), kJosephBrick};
  }

  /// Calls use(in the brick, offset in the slab, count) for the unmasked part of each row that both hold.
  template <class Use>
  void for_each_run(const PaddedBrick& brick, const Box& slab, const Use& use) const {
    const Box box = brick.box & slab;
    for (Index y = box.y.begin; y < box.y.end; ++y) {
      const Range run = geometry_.system.mask.within(box.x, y);
      for (Index z = box.z.begin; z < box.z.end; ++z)
        use(&brick.at(run.begin, y, z), slab.offset(run.begin, y, z), run.size());
    }
  }

  /// Copies the bricks that start at slice `z`, and returns those that are not all zero.
  std::vector<PaddedBrick> pad_layer(Index z, const Box& slab, const float* voxels) const {
    const Tiling boxes = bricks_of({z, z + 1});
    std::vector<PaddedBrick> bricks(boxes.count());
    parallel_for(boxes.count(), [&](Index i) {
      const PaddedBrick brick{.box = boxes[i], .floats = layer_.data<float>() + i * brick_floats_};
      std::fill_n(brick.floats, brick_floats_, 0.0F);
      for_each_run(brick, slab, [&](float* own, Index first, Index count) { std::copy_n(voxels + first, count, own); });
      if (std::any_of(brick.floats, brick.floats + brick_floats_, [](float voxel) { return voxel != 0; }))
        bricks[i] = brick;
    });
    std::erase_if(bricks, [](const PaddedBrick& brick) { return brick.floats == nullptr; });
    return bricks;
  }

  const RayGeometry& geometry_;
  const Observer& observer_;
  /// Of the largest padded brick.
  Index brick_floats_;
  HostBuffer layer_;
};

}  // namespace

std::unique_ptr<Projector> make_joseph(const RayGeometry& geometry, const Observer& observer) {
  return std::make_unique<Joseph>(geometry, observer);
}

}  // namespace tomonest::cpu
