#include "reconstruction/methods/iterative/load.hpp"

#include <atomic>

#include "reconstruction/methods/iterative/prepared_source.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// Returns the raw pixels that had no usable value.
int correct_row(const CorrectedView& view, const PixelRules& rules, int row, float* out) {
  int repairs = 0;
  view.binned_row(row, out, repairs);
  for (int column = 0; column < rules.columns; ++column) out[column] = view.line_integral_of(out[column], column, row);
  for (int column = 0; repairs > 0 && column < rules.columns; ++column) {
    int own = 0;
    view.binned(column, row, own);
    if (own == rules.binning * rules.binning) out[column] = NAN;
  }
  return repairs;
}

Index correct_views(const IterativeSetup& setup, const ProjectionSource& source, const PixelRules& rules, Range rows,
                    const Store& measured, int lanes, const Observer& observer) {
  const Range binned = rows.shifted(setup.domain.rows.begin);
  struct Lane {
    RawRows raw;
    std::shared_ptr<float> floats;
  };
  std::vector<Lane> buffers(lanes);
  std::atomic<Index> repairs = 0;
  const std::vector<Index>& places = setup.places;
  parallel_lanes(std::ssize(places), lanes, [&](Index view, int number) {
    observer.check_stop();
    Lane& lane = buffers[number];
    if (!lane.floats) lane.floats = measured.buffer(std::min(kStretchFloats, rows.size() * rules.columns));
    lane.raw.read(source, view, rules.raw_rows(binned));
    const Tiling bands({measured.box().x, rows, {places[view], places[view] + 1}},
                       {.x = kMaxSide, .y = kStretchFloats / rules.columns});
    for (Index i = 0; i < bands.count(); ++i) {
      const Box band = bands[i];
      const CorrectedView pixels = lane.raw.through(rules);
      for (Index row = band.y.begin; row < band.y.end; ++row) {
        const int found = correct_row(pixels, rules, static_cast<int>(row + setup.domain.rows.begin),
                                      lane.floats.get() + band.offset(0, row, band.z.begin));
        if (found > 0) repairs += found;
      }
      measured.write(band, lane.floats.get());
    }
  });
  return repairs;
}

}  // namespace

Index load_views(const IterativeSetup& setup, const Corrections& corrections, const ProjectionSource& source,
                 Range rows, const Store& measured, int lanes, const Observer& observer) {
  if (rows.empty()) return 0;
  Calibration calibration = setup.analytic.calibration;
  Preparation preparation = setup.preparation;
  find_pattern(calibration, preparation, corrections, source, rows.shifted(setup.domain.rows.begin), observer);
  if (preparation.empty())
    return correct_views(setup, source, calibration.host_rules(), rows, measured, lanes, observer);
  const PreparedSource prepared(source, calibration, preparation);
  correct_views(setup, prepared, preparation.plain.host_rules(), rows, measured, lanes, observer);
  return prepared.repaired_pixels();
}

}  // namespace tomonest
