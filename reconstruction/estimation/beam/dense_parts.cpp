#include "reconstruction/estimation/beam/dense_parts.hpp"

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/beam/consistency.hpp"
#include "reconstruction/methods/metal/levels.hpp"
#include "reconstruction/operators/quiet_fbp.hpp"
#include "reconstruction/views/binned_views.hpp"

namespace tomonest::beam {
namespace {

/// How far the rays of some rows run through a shape.
cv::Mat1f paths_through(const PriorViews& shape, Index columns, Index view, Range rows) {
  const PriorViews::Rule rule = shape.rule(HostAddress{});
  cv::Mat1f paths(static_cast<int>(rows.size()), static_cast<int>(columns));
  for (int i = 0; i < paths.rows; ++i) {
    for (int column = 0; column < paths.cols; ++column)
      paths(i, column) =
          rule.integral(rule.rays[view].of(static_cast<float>(column), static_cast<float>(rows.begin + i)));
  }
  return paths;
}

cv::Mat1f rows_of(const Miniature& miniature, Index view, Range rows) {
  cv::Mat1f values(static_cast<int>(rows.size()), static_cast<int>(miniature.scan.columns));
  miniature.source_of(miniature.pixels).read(view, rows, values.data);
  return values;
}

}  // namespace

double DenseParts::threshold() const { return std::max(2 * level, std::lerp(level, top, 0.3)); }

std::optional<DenseParts> find_dense_parts(const Miniature& miniature, const std::vector<double>& polynomial,
                                           const Observer& observer) {
  // Over the main material. The rim of a hardened casting stays below it.
  constexpr double kLeastDensity = 3;
  // A few voxels alone may be a spot of the detector.
  constexpr Index kFewestVoxels = 8;
  constexpr Index kHeights = 5;
  Corrections corrections = miniature.corrections;
  corrections.beam_hardening = polynomial;
  const std::vector<float> voxels = miniature.smooth_volume(miniature.pixels, corrections, observer);
  const double level = main_level(voxels);
  std::vector<Index> dense;
  for (Index i = 0; i < std::ssize(voxels); ++i) {
    if (voxels[i] >= kLeastDensity * level) dense.push_back(i);
  }
  const Index count = std::ssize(dense);
  if (!(level > 0) || count < kFewestVoxels) return std::nullopt;

  const Grid& grid = miniature.field.grid;
  const auto place_of = [&](Index i) {
    const std::array at{i % grid.size[0], i / grid.size[0] % grid.size[1], i / grid.slice_voxels()};
    Vec3 place;
    for (int axis = 0; axis < 3; ++axis) place[axis] = grid.position(axis, static_cast<double>(at[axis]));
    return place;
  };
  Series heights =
      series_of({0, kHeights}, [&](Index i) { return place_of(dense[(2 * i + 1) * count / (2 * kHeights)]).z; });
  heights.erase(std::ranges::unique(heights).begin(), heights.end());
  DenseParts parts{.level = level,
                   .top = quantile(series_of({0, count}, [&](Index i) { return voxels[dense[i]]; }), 0.95),
                   .densest_mm = place_of(std::ranges::max_element(voxels) - voxels.begin()),
                   .heights_mm = std::move(heights)};
  PriorVolume shape{.grid = grid, .voxels = std::vector<std::int16_t>(voxels.size()), .unit = 1};
  std::ranges::transform(voxels, shape.voxels.begin(),
                         [least = parts.threshold()](float voxel) { return voxel >= least; });
  parts.shape = std::make_shared<PriorVolume>(std::move(shape));
  return parts;
}

double dilution_of(const DenseParts& parts, const Miniature& miniature, const PreparedScan& scan,
                   const Observer& observer) {
  // The patch is so many of the miniature's voxels wide, and its own are at most so many times finer.
  constexpr Index kCoarseVoxels = 3;
  constexpr Index kFiner = 4;
  const FieldOfView& field = miniature.whole;
  const Index coarse = std::llround(miniature.field.grid.voxel_mm.x / field.grid.voxel_mm.x);
  if (coarse <= 1) return 1;
  const Index binning = ceil_div(coarse, kFiner);
  const BinnedViews views(scan, field, binning);
  const Grid grid = binned_grid(field.grid, binning);
  const Index side = kCoarseVoxels * coarse / binning;
  const Grid patch{
      .size = {side, side, std::min(side, grid.size[2])}, .voxel_mm = grid.voxel_mm, .center_mm = parts.densest_mm};
  std::vector<float> voxels = small_fbp({views, views.scan(), views.corrections()}, patch,
                                        {.filter = Filter::hann, .redundancy = field.redundancy.kind}, observer);
  std::erase_if(voxels, [&](float value) { return value < parts.top; });
  // Its median is not that of a hardened rim.
  return std::max(quantile(voxels, 0.5) / parts.top, 1.0);
}

bool harden_the_beam(const DenseParts& parts, const Miniature& miniature, const Observer& observer) {
  constexpr double kLeastErrors = 8;
  // Of the longest path's line integral. At one energy, the blur of sharp edges imitates a few hundredths.
  constexpr double kLeastLoss = 0.1;
  const auto sinograms = [&](const RowReader& read_rows) {
    return sinograms_at(miniature.scan, read_rows, miniature.field, parts.heights_mm, observer);
  };
  const PriorViews shape(parts.shape, miniature.scan);
  const std::vector<Section> paths =
      sinograms([&](Index view, Range rows) { return paths_through(shape, miniature.scan.columns, view, rows); });
  if (paths.empty()) return false;
  const Support loss =
      loss_along(paths, sinograms([&](Index view, Range rows) { return rows_of(miniature, view, rows); }));
  const double longest = std::ranges::max(paths, {}, &Section::peak).peak;
  return loss.share > kLeastErrors * loss.error && loss.share * longest > kLeastLoss * parts.top;
}

}  // namespace tomonest::beam
