#include "reconstruction/estimation/inspection/air.hpp"

#include "reconstruction/estimation/inspection/sums.hpp"

namespace tomonest {
namespace {

/// An edge is judged by two strips, each this share of the width.
constexpr Index kStrips = 32;
/// A cylinder that overfills the detector rises from the outer strip to the inner one by at least 4 / kStrips of its
/// whole rise. Air rises by under a quarter of that.
constexpr double kLevel = 1.0 / kStrips;
/// The same cylinder, if at most three detectors wide, also rises by (2 / kStrips) / (3^2 - 1) of its thickness there.
constexpr double kLevelOfThickness = 2.0 / kStrips / 8;

/// One side of one band.
struct Edge {
  Index band = 0;
  Range outer, inner;
  /// For each sound view.
  Series levels, rises;
};

/// Whether the sample stays out of it, in single views and in stretches of them.
bool is_clear(const Edge& edge, double tolerance) {
  const Index count = std::ssize(edge.rises);
  const double usual = median(edge.rises);
  const double noise = scatter(edge.rises);
  const Index stretches = std::min(count, kFewestViews);
  for (Index i = 0; i < stretches; ++i) {
    const Range stretch = share_of({0, count}, i, stretches);
    const double rise = average({edge.rises.begin() + stretch.begin, edge.rises.begin() + stretch.end});
    if (std::abs(rise - usual) > tolerance + kSigmas * noise / std::sqrt(stretch.size())) return false;
  }
  return std::all_of(edge.rises.begin(), edge.rises.end(),
                     [&](double rise) { return std::abs(rise - usual) <= kAbrupt * tolerance + kSigmas * noise; });
}

/// Over the longest stretch of bands that have one of `edges` on the same side.
PixelRegion region_of(const std::vector<Edge>& edges, const Thumbnails& thumbnails) {
  constexpr Index kEnoughPixels = 8192;
  Range bands;
  Range cells;
  for (const bool left : {true, false}) {
    const auto in_band = [&](Index band) {
      return std::ranges::find_if(
          edges, [&](const Edge& edge) { return edge.band == band && (edge.outer.begin == 0) == left; });
    };
    for (const Range run :
         runs_where(thumbnails.band_count(), [&](Index band) { return in_band(band) != edges.end(); })) {
      if (run.size() <= bands.size()) continue;
      bands = run;
      cells = in_band(run.begin)->outer | in_band(run.begin)->inner;
    }
  }
  const Range columns = thumbnails.columns_of(cells);
  const Index middle = thumbnails.bands[bands.begin + bands.size() / 2].begin;
  const Index reach = ceil_div(kEnoughPixels, 2 * columns.size());
  return {columns,
          (thumbnails.bands[bands.begin] | thumbnails.bands[bands.end - 1]) & Range{middle - reach, middle + reach}};
}

}  // namespace

Series mean_thumbnail(const Evidence& evidence) {
  const Thumbnails& thumbnails = evidence.thumbnails;
  Series mean(thumbnails.size());
  const double share = 1 / static_cast<double>(evidence.sound.size());
  parallel_for(thumbnails.band_count(), [&](Index band) {
    double* sums = &mean[band * thumbnails.cells];
    for (const Index view : evidence.sound) {
      const float* cells = thumbnails.at(view, band);
      for (Index c = 0; c < thumbnails.cells; ++c) sums[c] += share * cells[c];
    }
  });
  return mean;
}

Profile::Profile(const Thumbnails& thumbnails, const Series& mean, Reading reading)
    : read(std::move(reading)),
      cells(thumbnails.cells),
      values(series_of({0, std::ssize(mean)}, [&](Index i) { return read(mean[i]); })),
      low(quantile(values, 0.05)),
      high(quantile(values, 0.99)),
      noise(scatter(values)) {
  const Range bands{0, thumbnails.band_count()};
  column_noise = scatter(series_of({0, cells}, [&](Index cell) {
    return average(series_of(bands, [&](Index band) { return values[band * cells + cell]; }));
  }));
}

double Profile::mean(Index band, Range of_cells) const {
  return average({values.begin() + band * cells + of_cells.begin, values.begin() + band * cells + of_cells.end});
}

std::optional<Air> find_air(const Evidence& evidence, const Profile& profile) {
  const Thumbnails& thumbnails = evidence.thumbnails;
  const Index cells = thumbnails.cells;
  const Index width = std::max<Index>(cells / kStrips, 1);
  const double height = profile.high - profile.low;
  const double strip_noise = profile.noise / std::sqrt(width);
  const auto rise_of = [&](const Edge& edge) {
    return profile.mean(edge.band, edge.inner) - profile.mean(edge.band, edge.outer);
  };

  std::vector<Edge> edges;
  for (Index band = 0; band < thumbnails.band_count(); ++band) {
    edges.push_back({.band = band, .outer = {0, width}, .inner = {width, 2 * width}});
    edges.push_back({.band = band, .outer = {cells - width, cells}, .inner = {cells - 2 * width, cells - width}});
  }
  std::erase_if(edges, [&](const Edge& edge) {
    // Where a half fan shows air at all, it does so on its long side.
    const bool is_short_side =
        !evidence.turning.is_centred() && (edge.outer.begin == 0) == (evidence.turning.axis_share < 0.5);
    return is_short_side || std::abs(rise_of(edge)) > kLevel * height + kSigmas * strip_noise ||
           profile.mean(edge.band, edge.outer) - profile.low > kAbrupt * kLevel * height + kSigmas * profile.noise;
  });
  parallel_for(std::ssize(edges), [&](Index i) {
    Edge& edge = edges[i];
    for (const Index view : evidence.sound) {
      const double outer = thumbnails.mean(view, edge.band, edge.outer);
      const double inner = thumbnails.mean(view, edge.band, edge.inner);
      edge.levels.push_back((outer + inner) / 2);
      edge.rises.push_back(profile.read(inner) - profile.read(outer));
    }
    if (!is_clear(edge, kLevel * height)) edge.levels.clear();
  });
  std::erase_if(edges, [](const Edge& edge) { return edge.levels.empty(); });
  if (edges.empty()) return std::nullopt;

  const Range all{0, std::ssize(edges)};
  const Range views{0, std::ssize(evidence.sound)};
  const auto mean_over_edges = [&](const auto& value) {
    return sum_of(all.size(), [&](Index i) { return value(edges[i]); }) / static_cast<double>(all.size());
  };
  const Series rises =
      series_of(views, [&](Index view) { return mean_over_edges([&](const Edge& edge) { return edge.rises[view]; }); });
  Air air;
  air.levels = series_of(views, [&](Index view) {
    return profile.read(mean_over_edges([&](const Edge& edge) { return edge.levels[view]; }));
  });
  // A level is half the sum of two strips, and a rise their difference.
  air.noise = scatter(rises) / 2;
  // A column's gain is the same in all bands, so more bands do not lessen it.
  air.shared_noise = strip_noise / std::numbers::sqrt2;
  const double rise = std::abs(mean_over_edges(rise_of));
  const double doubt =
      std::max(kSigmas / 2 * profile.column_noise / std::sqrt(width), evidence.calibration.one_count() / 2);
  // Over the top of a wide sample, a band may be thin and level from side to side.
  const auto height_beside = [&](Index i) {
    const auto band = profile.values.begin() + edges[i].band * cells;
    return quantile({band, band + cells}, 0.95) - profile.mean(edges[i].band, edges[i].outer);
  };
  const double sample = quantile(series_of(all, height_beside), 1);
  const double level = std::abs(median(air.levels));
  air.level_beside_sample = rise + doubt < 2 * kLevel * sample;
  // Where noise could hide that rise, the sample must stand far above what would be its container.
  const bool no_container = rise <= kLevelOfThickness * level + doubt &&
                            (rise + doubt < kAbrupt * kLevelOfThickness * level || sample > 2 * level);
  // Over a longer way, a container's even slope stands out from more noise.
  const auto rise_within = [&](Index strips) {
    return mean_over_edges([&](const Edge& edge) {
      const Range inside = edge.outer.shifted((edge.outer.begin == 0 ? strips : -strips) * width);
      return profile.mean(edge.band, inside) - profile.mean(edge.band, edge.outer);
    });
  };
  const double far = rise_within(4);
  const bool slopes = median(air.levels) > far && far > 2 * kLevelOfThickness * level + doubt / 2 &&
                      std::abs(rise_within(2) - far / 2) < far / 4 + doubt / 2;
  air.certain = air.level_beside_sample && no_container && !slopes;
  air.sample = sample;
  air.rise = std::max(rise - doubt, 0.0);
  air.region = region_of(edges, thumbnails);
  return air;
}

}  // namespace tomonest
