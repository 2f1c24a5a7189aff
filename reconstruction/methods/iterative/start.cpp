#include <algorithm>
#include <map>

#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/operators/quiet_fbp.hpp"
#include "reconstruction/operators/staging.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// The measured views in the scan's order. Their first and last rows repeat, and each row goes on with the tails.
class ContinuedViews : public ProjectionSource {
 public:
  /// It has `more_rows` above and below. All processes must make one.
  ContinuedViews(const IterativeSetup& setup, DeviceGroup& devices, const Store& measured, const Tails& tails,
                 Index more_rows, Index held_bytes)
      : setup_(setup),
        measured_(measured),
        held_rows_(devices.plan().shares.held(measured.box(), StoreKind::views).y),
        tails_(tails),
        columns_{-std::ssize(tails_[0]), measured.box().x.end + std::ssize(tails_[1])},
        rows_{-more_rows, measured.box().y.end + more_rows},
        held_bytes_(held_bytes) {
    devices.refresh(measured, StoreKind::views, measured.box().z);
    if (devices.cluster().size() == 1) return;
    // FBP takes its scale from these, so every process must see all of their rows.
    for (const Index view : spread_views(measured.box().z.end, kSurveyedViews)) {
      const Box box{measured.box().x, measured.box().y, {setup.places[view], setup.places[view] + 1}};
      whole_views_[view] = devices.gather(measured, StoreKind::views, box);
      held_bytes_ += box.count() * kFloatBytes;
    }
  }

  Scan scan() const { return cropped(setup_.domain.scan, columns_, rows_, 1); }
  StackShape shape() const override {
    return {.columns = columns_.size(), .rows = rows_.size(), .views = measured_.box().z.end};
  }
  Index held_bytes() const override { return held_bytes_; }

  void read(Index view, Range rows, void* out) const override {
    const Index width = measured_.box().x.end;
    const auto whole = whole_views_.find(view);
    // Rows that this process lacks reach none of its voxels.
    const Range held = whole != whole_views_.end() ? measured_.box().y : held_rows_;
    const auto nearest = [&](Index row) { return std::clamp<Index>(row + rows_.begin, held.begin, held.end - 1); };
    const Index place = setup_.places[view];
    const Box box{{0, width}, {nearest(rows.begin), nearest(rows.end - 1) + 1}, {place, place + 1}};
    // The rows are read to the front, and moved to their places from the last one down.
    auto* floats = static_cast<float*>(out);
    (whole != whole_views_.end() ? whole->second : measured_).read(box, floats);
    for (Index row = rows.end - 1; row >= rows.begin; --row) {
      float* to = floats + (row - rows.begin) * columns_.size() - columns_.begin;
      const float* from = floats + box.offset(0, nearest(row), place);
      if (to != from) std::copy_backward(from, from + width, to + width);
      for (Index i = 0; i < std::ssize(tails_[0]); ++i) to[-1 - i] = to[0] * tails_[0][i];
      for (Index i = 0; i < std::ssize(tails_[1]); ++i) to[width + i] = to[width - 1] * tails_[1][i];
    }
  }

 private:
  const IterativeSetup& setup_;
  const Store& measured_;
  Range held_rows_;
  std::map<Index, Store> whole_views_;
  const Tails& tails_;
  /// Numbered as in `measured_`.
  Range columns_, rows_;
  Index held_bytes_;
};

/// How far the domain's voxels fall beyond the first or the last row.
Index rows_beyond(const SystemGeometry& geometry) {
  double most = 0;
  for (const DetectorFromVoxel& view : geometry.views) {
    for (Vec3 corner : geometry.outline) {
      for (const double z : {-geometry.grid.middle(2), geometry.grid.middle(2)}) {
        corner.z = z;
        const double row = view.row.at(corner) / view.depth.at(corner);
        most = std::max({most, -row, row - static_cast<double>(geometry.rows - 1)});
      }
    }
  }
  // Only voxels near a source fall farther than a detector's size.
  const Index limit = std::min(std::max(geometry.rows, geometry.columns), (kMaxSide - geometry.rows) / 2);
  return static_cast<Index>(std::ceil(std::min(most, static_cast<double>(limit))));
}

}  // namespace

Index start_row_margin(const IterativeSetup& setup, Device device) {
  // A voxel's mean over its rows, and the pairs in which rows travel, reach no farther than the projector does.
  return 2 * widest_margin(setup.geometry.system, device) + 2 * setup.geometry.margin;
}

void reconstruct_start(const IterativeSetup& setup, DeviceGroup& devices, const Store& measured, const Store& volume,
                       Memory held, const Observer& observer) {
  const Plan& plan = devices.plan();
  // A helix has no views to spare for a wider field, and needs no more rows.
  const bool helical = setup.wanted.is_helical();
  const Tails tails = helical ? Tails{} : setup.tails;
  const ContinuedViews views(setup, devices, measured, tails, helical ? 0 : rows_beyond(setup.geometry.system),
                             held.host);
  const Range slices = plan.shares.own(volume.box(), StoreKind::volume).z;
  if (slices.empty()) return;
  const Scan continued = views.scan();
  const Corrections none{.truncation = helical ? Truncation::automatic : Truncation::none};
  const PreparedScan scan(views, continued, none);

  const Grid& grid = setup.domain.grid;
  const Settings hann{.filter = Filter::hann,
                      .redundancy = setup.field->redundancy.kind,
                      .launch = repeatable(setup.settings.launch),
                      .gpu_memory = setup.settings.gpu_memory,
                      .host_memory = setup.settings.host_memory};
  StoreSink sink(volume, grid, plan.target);
  Assignment own = plan.assignment;
  own.slices = std::vector{slices};
  own.processes = 1;
  own.held_gpu_bytes = held.gpu;
  quiet_fbp(scan, grid, hann, plan.target, sink, own, observer);
}

}  // namespace tomonest
