#include "reconstruction/estimation/rise.hpp"

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

constexpr Index kPairs = 12;
/// The views of a pair lie this share of the detector's height apart, or as far as the scan allows.
constexpr double kApart = 0.2;
/// One way wins if the others' mismatches are this many times its own. Noise alone would give 1.
constexpr double kMargin = 2;

/// The sum of the squared differences between `later` and `earlier` moved toward row 0, without their mean.
double misfit(const Series& earlier, const Series& later, Index moved) {
  const Range rows = Range{0, std::ssize(later)} & Range{0, std::ssize(later)}.shifted(-moved);
  const Series differences = series_of(rows, [&](Index row) { return later[row] - earlier[row + moved]; });
  const double mean = average(differences);
  double sum = 0;
  for (const double difference : differences) sum += (difference - mean) * (difference - mean);
  return sum;
}

/// `masses` are the rows' sums of pairs of views, and `moves` the rise within each pair.
Rise best_way(const std::vector<Series>& masses, const Series& moves) {
  // In the order of Rise.
  const std::array<double, 3> signs{1, -1, 0};
  std::array<double, 3> sums{};
  for (std::size_t pair = 0; pair < moves.size(); ++pair) {
    for (std::size_t way = 0; way < signs.size(); ++way)
      sums[way] += misfit(masses[2 * pair], masses[2 * pair + 1], std::llround(signs[way] * moves[pair]));
  }
  const auto best = std::min_element(sums.begin(), sums.end());
  const auto rivals = std::count_if(sums.begin(), sums.end(), [&](double sum) { return sum <= kMargin * *best; });
  return rivals == 1 ? static_cast<Rise>(best - sums.begin()) : Rise::unknown;
}

}  // namespace

Rise rise_in_images(const ProjectionSource& source, const PixelRules& rules, const std::vector<double>& rises,
                    Index first) {
  const Index count = std::ssize(rises);
  if (count < 2) return Rise::unknown;
  Index gap = 1;
  while (2 * gap < count && std::abs(rises[gap] - rises[0]) < kApart * rules.rows) ++gap;
  std::vector<Index> views;
  for (const Index i : spread_views(count - gap, kPairs)) views.insert(views.end(), {first + i, first + i + gap});

  std::vector<Series> masses(views.size());
  for_each_view(source, views, rules.raw_rows({0, rules.rows}), [&](Index i, const RawRows& raw) {
    std::vector<float> values(rules.columns);
    const CorrectedView image = raw.through(rules);
    masses[i] = series_of({0, rules.rows}, [&](Index row) {
      int repairs = 0;
      image.binned_row(static_cast<int>(row), values.data(), repairs);
      double mass = 0;
      for (int c = 0; c < rules.columns; ++c) mass += image.line_integral_of(values[c], c, static_cast<int>(row));
      return mass;
    });
  });

  Series moves;
  for (std::size_t i = 0; i < views.size(); i += 2)
    moves.push_back(rises[views[i + 1] - first] - rises[views[i] - first]);
  const Rise plain = best_way(masses, moves);
  if (plain == Rise::as_given || plain == Rise::reversed || std::abs(rises.back() - rises.front()) <= rules.rows)
    return plain;

  // The sample passes all rows, so what all views have in a row belongs to the detector, or to the cone.
  for (int row = 0; row < rules.rows; ++row) {
    const double usual = median(series_of({0, std::ssize(masses)}, [&](Index i) { return masses[i][row]; }));
    for (Series& mass : masses) mass[row] -= usual;
  }
  return best_way(masses, moves);
}

}  // namespace tomonest
