#include <algorithm>

#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/operators/quiet_fbp.hpp"
#include "reconstruction/operators/staging.hpp"
#include "reconstruction/projectors/chooser.hpp"

namespace tomonest {
namespace {

/// The measured views in the scan's order. Their first and last rows repeat, and each row goes on with the tails.
class ContinuedViews : public ProjectionSource {
 public:
  /// It has `more_rows` above and below.
  ContinuedViews(const IterativeSetup& setup, const Store& measured, const Tails& tails, Index more_rows,
                 Index held_bytes)
      : setup_(setup),
        measured_(measured),
        tails_(tails),
        columns_{-std::ssize(tails_[0]), measured.box().x.end + std::ssize(tails_[1])},
        rows_{-more_rows, measured.box().y.end + more_rows},
        held_bytes_(held_bytes) {}

  Scan scan() const { return cropped(setup_.domain.scan, columns_, rows_, 1); }
  StackShape shape() const override {
    return {.columns = columns_.size(), .rows = rows_.size(), .views = measured_.box().z.end};
  }
  Index held_bytes() const override { return held_bytes_; }

  void read(Index view, Range rows, void* out) const override {
    const Index width = measured_.box().x.end;
    const auto nearest = [&](Index row) { return std::clamp<Index>(row + rows_.begin, 0, measured_.box().y.end - 1); };
    const Index place = setup_.places[view];
    const Box box{{0, width}, {nearest(rows.begin), nearest(rows.end - 1) + 1}, {place, place + 1}};
    // The rows are read to the front, and moved to their places from the last one down.
    auto* floats = static_cast<float*>(out);
    measured_.read(box, floats);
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

void reconstruct_start(const IterativeSetup& setup, const Plan& plan, const Store& measured, const Store& volume,
                       Range slices, Memory held, const Observer& observer) {
  if (slices.empty()) return;
  // A helix has no views to spare for a wider field, and needs no more rows.
  const bool helical = setup.wanted.is_helical();
  const Tails tails = helical ? Tails{} : setup.tails;
  const ContinuedViews views(setup, measured, tails, helical ? 0 : rows_beyond(setup.geometry.system), held.host);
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
