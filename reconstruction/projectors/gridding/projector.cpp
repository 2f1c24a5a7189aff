#include <algorithm>
#include <atomic>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/projectors/gridding/slice_transform.hpp"
#include "reconstruction/projectors/offer.hpp"

namespace tomonest::gridding {
namespace {

// One core's times, from `tomonest-bench arrays cone=0`.
/// To make a wave of a spoke and to spread it.
constexpr double kWaveSeconds = 2.5e-8;
/// For a cell of the grid of frequencies, through both transforms.
constexpr double kCellSeconds = 6e-9;
/// For `exact` to add a view to a voxel, at best.
constexpr double kDirectSeconds = 1.4e-10;

constexpr Index kMostViews = 256;
/// A slice has enough parts for this many threads.
constexpr Index kThreadsForSlice = 4;

/// It keeps the spokes of all views for a slab, and transforms them after the last.
class Gridder : public Projector {
 public:
  Gridder(const SystemGeometry& geometry, const Observer& observer)
      : geometry_(geometry), observer_(observer), spokes_(geometry) {}

  Limits limits() const override { return {.margin = margin_of(geometry_), .most_views = kMostViews, .run = 1}; }

  Memory memory(const Capacity& capacity) const override {
    const Grid& grid = geometry_.grid;
    return {.host = kFloatBytes * (capacity.slices * slice_floats() +
                                   slices_at_once(capacity) * SliceTransform::between_floats(grid) +
                                   capacity.readers * SliceTransform::band_floats(grid))};
  }

  double seconds(const Capacity& capacity) const override {
    const Grid& grid = geometry_.grid;
    const auto cells = static_cast<double>(Axis::cells_for(grid.size[0]) * Axis::cells_for(grid.size[1]));
    const double per_view = kWaveSeconds * static_cast<double>(spokes_.reach()) +
                            kCellSeconds * cells / static_cast<double>(spokes_.count());
    return per_view * static_cast<double>(capacity.views * capacity.slices) / capacity.readers;
  }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    lanes_ = capacity.readers;
    slices_at_once_ = slices_at_once(capacity);
    transform_.emplace(geometry_, spokes_);
    stored_ = HostBuffer(capacity.slices * slice_floats() * kFloatBytes);
    between_ = HostBuffer(slices_at_once_ * SliceTransform::between_floats(geometry_.grid) * kFloatBytes);
    bands_ = HostBuffer(lanes_ * SliceTransform::band_floats(geometry_.grid) * kFloatBytes);
  }

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    const Range views = batch.windows.views;
    parallel_for(views.size(), [&](Index i) {
      const Index view = views.begin + i;
      spokes_.make(view, {batch.start_of<float>(view), batch.windows.of(view)}, slab.slices, 1.0 / scale_.applied,
                   stored_.data<float>() + view * spokes_.floats(), slice_floats());
    });
    if (views.end < geometry_.view_count()) return;
    for (const Range slices : slabs_of({0, slab.slices.size()}, slices_at_once_)) transform(slices, voxels);
  }

 private:
  Index slice_floats() const { return spokes_.count() * spokes_.floats(); }
  static Index slices_at_once(const Capacity& capacity) {
    return std::min(ceil_div(capacity.readers, kThreadsForSlice), capacity.slices);
  }

  /// `slices` are counted within the slab.
  void transform(Range slices, float* voxels) const {
    const Grid& grid = geometry_.grid;
    const auto between = [&](Index i) {
      return between_.data<float>() + i % slices.size() * SliceTransform::between_floats(grid);
    };
    const auto slice = [&](Index i) { return slices.begin + i % slices.size(); };
    std::atomic<Index> next = 0;
    parallel_for(lanes_, [&](Index lane) {
      for (Index i = next++; i < transform_->bands() * slices.size(); i = next++) {
        observer_.check_stop();
        transform_->spread_band(i / slices.size(), stored_.data<float>() + slice(i) * slice_floats(),
                                bands_.data<float>() + lane * SliceTransform::band_floats(grid), between(i));
      }
    });
    parallel_for(transform_->strips() * slices.size(), [&](Index i) {
      transform_->add_strip(i / slices.size(), between(i), voxels + slice(i) * grid.slice_voxels());
    });
  }

  const SystemGeometry& geometry_;
  const Observer& observer_;
  Spokes spokes_;
  std::optional<SliceTransform> transform_;
  int lanes_ = 1;
  Index slices_at_once_ = 1;
  HostBuffer stored_, between_, bands_;
};

}  // namespace

/// Back-projects a parallel beam through the Fourier domain.
std::optional<Offer> offer_gridding(const ProjectorNeeds& needs, const Target& /*target*/, const Offer* /*rival*/) {
  if (needs.rays != nullptr) return std::nullopt;
  const SystemGeometry& geometry = needs.geometry;
  if (const std::string why = why_not_level(geometry); !why.empty()) {
    if (!needs.is_named()) return std::nullopt;
    throw InputError("reconstruction.sampling",
                     "sampling: gridding cannot serve this geometry (" + why + "); use auto");
  }
  // A plain sum of views is held to be just that.
  if (!needs.is_named() && !needs.filtered) return std::nullopt;
  Offer offer{
      [needs](const DeviceInfo& /*device*/) { return std::make_unique<Gridder>(needs.geometry, needs.observer); }};
  if (needs.is_named()) return offer;
  // Over the whole volume and for one thread, so that neither a budget nor the machine changes the answer.
  const double seconds = offer.make({})->seconds({.views = geometry.view_count(), .slices = geometry.grid.size[2]});
  const double direct = kDirectSeconds * static_cast<double>(geometry.grid.voxels() * geometry.view_count());
  return seconds < direct ? std::optional(std::move(offer)) : std::nullopt;
}

}  // namespace tomonest::gridding
