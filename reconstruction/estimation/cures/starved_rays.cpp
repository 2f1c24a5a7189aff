#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/cures/pixels.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// A repair is harmful if it gives a pixel with no counts so many times the least that can be measured.
constexpr float kHarmful = 8;
constexpr Index kFewestStarved = 8;

/// The faintest signal that a detector tells from none: one count, or the noise of its dark level.
float least_signal(const ProjectionSource& source, const PixelRules& rules, const std::vector<Index>& views) {
  struct Faint {
    float least = INFINITY;
    std::vector<float> negative;
  };
  std::vector<Faint> each(views.size());
  const Range columns{rules.first_column, rules.end_column};
  for_each_view(source, views, {rules.first_row, rules.end_row}, [&](Index i, const RawRows& raw) {
    std::vector<float> counts(columns.size());
    for (const Index row : spread_views(rules.end_row - rules.first_row, 256)) {
      raw.through(rules).counts_row(columns, rules.first_row + row, counts.data());
      for (const float count : counts) {
        if (count > 0) each[i].least = std::min(each[i].least, count);
        if (count <= 0) each[i].negative.push_back(-count);
      }
    }
  });
  const Range all{0, std::ssize(each)};
  // Half of the noise's sizes lie under 0.67 of its standard deviation.
  const double noise = median(series_of(all, [&](Index i) { return quantile(each[i].negative, 0.5); })) / 0.67;
  const double step =
      is_integer(source.shape().type) ? 1 : quantile(series_of(all, [&](Index i) { return each[i].least; }), 0);
  return static_cast<float>(std::max(noise, step));
}

}  // namespace

std::optional<Cure> find_starved_rays(const PreparedScan& scan) {
  PixelRules rules = scan.calibration().host_rules();
  if (!rules.logarithm || scan.survey().repaired_share == 0) return std::nullopt;
  const std::vector<Index> views = spread_views(scan.full().view_count(), views_to_search(scan));
  const float least = least_signal(scan.source(), rules, views);
  if (!std::isfinite(least)) return std::nullopt;
  rules.binning = 1;
  rules.outlier_reach = 0;
  PixelRules floored = rules;
  floored.least_counts = least;

  // For each view, the pixels that a repair would make far brighter or far darker than a starved ray is.
  std::vector<std::vector<Index>> harmed(views.size());
  for_each_view(scan.source(), views, {rules.first_row, rules.end_row}, [&](Index i, const RawRows& raw) {
    int repairs = 0;
    for (int row = 0; row < rules.end_row - rules.first_row; ++row) {
      for (int column = 0; column < rules.end_column - rules.first_column; ++column) {
        if (raw.through(rules).counts(rules.first_column + column, rules.first_row + row) > 0) continue;
        const float ratio =
            raw.through(rules).binned(column, row, repairs) / raw.through(floored).binned(column, row, repairs);
        if (ratio > kHarmful || kHarmful * ratio < 1) harmed[i].push_back(Index{row} * rules.pitch + column);
      }
    }
  });
  // Those that are so in all views are dead, unless they lie behind metal on the axis.
  std::map<Index, Index> times;
  for (const std::vector<Index>& pixels : harmed) {
    for (const Index pixel : pixels) ++times[pixel];
  }
  const AxisLine axis = axis_line_of(scan.full());
  Index starved = 0;
  for (const auto& [pixel, count] : times) {
    const double from_axis =
        static_cast<double>(rules.first_column + pixel % rules.pitch) - axis.at(rules.first_row + pixel / rules.pitch);
    if (4 * count < 3 * std::ssize(views) || std::abs(from_axis) < 4) starved += count;
  }
  if (starved < kFewestStarved) return std::nullopt;
  return Cure{
      .kind = Fault::starved_rays,
      .keys = {{"corrections.least_counts", fmt::format("{:.3g}", least)}},
      .message =
          "no photons get through the densest parts, so those rays are given the fewest counts that can be measured"};
}

}  // namespace tomonest
