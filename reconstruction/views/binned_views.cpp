#include "reconstruction/views/binned_views.hpp"

#include <algorithm>
#include <numeric>
#include <opencv2/core.hpp>

#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// In a turn: for each column, and at least.
constexpr double kViewsPerColumn = 1.5;
constexpr double kFewestViewsInTurn = 120;

/// The middle of `count` pixels that fills whole bins.
Range whole_bins(Index count, Index bin) { return Range{0, count / bin * bin}.shifted(count % bin / 2); }

/// The first and the last on the path are among them, so that the arc is as long.
std::vector<Index> choose_views(const Scan& scan, const FieldOfView& field, Index columns) {
  std::vector<Index> path = views_along_path(scan);
  if (field.helix) std::ranges::sort(path);  // its views are in order, however far apart
  const double wanted = std::max(kViewsPerColumn * static_cast<double>(columns), kFewestViewsInTurn);
  const Index step = std::max<Index>(std::llround(field.views_in_turn() / wanted), 1);
  std::vector<Index> views;
  for (Index i = 0; i + 1 < std::ssize(path); i += step) views.push_back(path[i]);
  views.push_back(path.back());
  return views;
}

}  // namespace

BinnedViews::BinnedViews(const PreparedScan& scan, const FieldOfView& field, Index binning)
    : fine_(scan),
      bin_{std::min(binning, scan.binned().columns), std::clamp<Index>(scan.binned().rows / 2, 1, binning)},
      used_{whole_bins(scan.binned().columns, bin_[0]), whole_bins(scan.binned().rows, bin_[1])},
      views_(choose_views(scan.binned(), field, used_.columns.size() / bin_[0])),
      scan_(cropped(scan.binned(), used_.columns, used_.rows, 1)),
      corrections_{.truncation = scan.corrections().truncation,
                   .sample_diameter_mm = scan.corrections().sample_diameter_mm} {
  scan_.columns /= bin_[0];
  scan_.rows /= bin_[1];
  const std::vector<View> all = std::exchange(scan_.views, {});
  for (const Index number : views_) {
    View& view = scan_.views.emplace_back(all[number]);
    view.column_step = static_cast<double>(bin_[0]) * view.column_step;
    view.row_step = static_cast<double>(bin_[1]) * view.row_step;
  }
}

void BinnedViews::read(Index view, Range rows, void* out) const {
  const PixelRules rules = fine_.calibration().host_rules();
  const Range fine_rows = Range{rows.begin * bin_[1], rows.end * bin_[1]}.shifted(used_.rows.begin);
  RawRows raw;
  raw.read(fine_.source(), views_[view], rules.raw_rows(fine_rows));
  const CorrectedView image = raw.through(rules);
  cv::Mat1f pixels(1, rules.columns);
  cv::Mat1f sums(1, rules.columns);
  const float scale = (rules.logarithm ? -1.0F : 1.0F) / static_cast<float>(bin_[0] * bin_[1]);
  auto* made = static_cast<float*>(out);
  int repairs = 0;
  for (Index first = fine_rows.begin; first < fine_rows.end; first += bin_[1]) {
    sums = 0;
    for (Index row = first; row < first + bin_[1]; ++row) {
      image.binned_row(static_cast<int>(row), pixels[0], repairs);
      // The mean of transmissions would be inconsistent at every sharp edge.
      if (rules.logarithm) cv::log(pixels, pixels);
      sums += pixels;
    }
    for (const float* bin = sums[0] + used_.columns.begin; bin < sums[0] + used_.columns.end; bin += bin_[0])
      *made++ = rules.hardened(scale * std::accumulate(bin, bin + bin_[0], 0.0F));
  }
}

Index BinnedViews::scratch_bytes() const {
  const StackShape shape = fine_.source().shape();
  return fine_.source().scratch_bytes() + shape.rows * shape.row_bytes();
}

Index binning_within(const Grid& grid, Index voxels) {
  Index binning = 1;
  while (binned_grid(grid, binning).voxels() > voxels) ++binning;
  return binning;
}

Grid binned_grid(Grid grid, Index binning) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index size = ceil_div(grid.size[axis], binning);
    grid.voxel_mm[axis] *= static_cast<double>(grid.size[axis]) / static_cast<double>(size);
    grid.size[axis] = size;
  }
  return grid;
}

}  // namespace tomonest
