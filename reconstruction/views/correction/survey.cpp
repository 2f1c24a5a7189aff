#include "reconstruction/views/correction/survey.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

constexpr Index kSampleSide = 64;
/// In pixels. One thread surveys such views before others could have started.
constexpr Index kSmallView = 8192;

/// `rows` rows of `columns` become rows of `joined`.
std::vector<float> join_columns(const float* values, Index rows, Index columns, Index joined) {
  std::vector<float> picture;
  for (Index i = 0; i < rows * joined; ++i) {
    const Range part = share_of({0, columns}, i % joined, joined).shifted(i / joined * columns);
    picture.push_back(std::accumulate(values + part.begin, values + part.end, 0.0F) / static_cast<float>(part.size()));
  }
  return picture;
}

}  // namespace

Survey survey(const ProjectionSource& source, const PixelRules& rules) {
  const std::vector<Index> views = spread_views(source.shape().views, kSurveyedViews);
  const std::vector<Index> rows = spread_views(rules.rows, kSampleSide);
  const Index columns = rules.columns;
  const Index per_view = std::ssize(rows) * columns;
  std::vector<float> sample(views.size() * per_view);
  std::vector<float> peaks(views.size());
  std::atomic<Index> repaired = 0;
  Survey found;
  found.pictures.resize(views.size());
  found.picture_rows = std::ssize(rows);
  found.picture_columns = std::min(columns, kSampleSide);
  // Where rows can be read alone, most of a view is passed over.
  const bool by_rows =
      source.scratch_bytes() == 0 && rules.rows > 8 * std::ssize(rows) && source.on_device() == nullptr;
  const bool is_small = source.in_host_memory() && Index{rules.end_row - rules.first_row} * rules.pitch <= kSmallView;
  std::vector<RawRows> lanes(is_small ? 1 : pass_lanes(source, rules.raw_rows({0, by_rows ? 1 : rules.rows}).size()));
  parallel_lanes(std::ssize(views), static_cast<int>(lanes.size()), [&](Index i, int lane) {
    float* values = &sample[i * per_view];
    int repairs = 0;
    for (Index k = 0; k < std::ssize(rows); ++k) {
      if (by_rows || k == 0)
        lanes[lane].read(source, views[i],
                         rules.raw_rows(by_rows ? Range{rows[k], rows[k] + 1} : Range{0, rules.rows}));
      const CorrectedView view = lanes[lane].through(rules);
      for (int column = 0; column < columns; ++column)
        values[k * columns + column] = view.line_integral(column, static_cast<int>(rows[k]), repairs);
    }
    repaired += repairs;
    peaks[i] = std::accumulate(values, values + per_view, 0.0F,
                               [](float peak, float value) { return std::max(peak, std::abs(value)); });
    found.pictures[i] = {views[i], join_columns(values, found.picture_rows, columns, found.picture_columns)};
  });

  found.repaired_share =
      static_cast<double>(repaired) / static_cast<double>(sample.size()) / (rules.binning * rules.binning);
  found.peak = *std::max_element(peaks.begin(), peaks.end());
  std::erase(peaks, 0.0F);
  found.usual_peak = quantile(peaks, 0.5);

  std::vector<float> mean(per_view);
  for (Index i = 0; i < std::ssize(views); ++i) {
    for (Index k = 0; k < per_view; ++k) mean[k] += sample[i * per_view + k] / static_cast<float>(views.size());
  }
  const float top = *std::max_element(mean.begin(), mean.end());
  std::array<std::vector<float>, 2> shares;
  for (auto row = mean.begin(); row != mean.end(); row += columns) {
    const float row_top = *std::max_element(row, row + columns);
    if (!(row_top > 0.25F * top)) continue;
    shares[0].push_back(row[0] / row_top);
    shares[1].push_back(row[columns - 1] / row_top);
  }
  for (int side = 0; side < 2; ++side) found.edge_share[side] = quantile(shares[side], 0.75);
  return found;
}

float first_peak(const ProjectionSource& source, const PixelRules& rules, const Observer& observer) {
  const Index count = source.shape().views;
  for (Index first = 0; first < count; first += thread_count()) {
    observer.check_stop();
    std::vector<Index> views(std::min<Index>(thread_count(), count - first));
    std::iota(views.begin(), views.end(), first);
    std::vector<float> peaks(views.size());
    for_each_view(source, views, rules.raw_rows({0, rules.rows}), [&](Index i, const RawRows& raw) {
      const CorrectedView view = raw.through(rules);
      float peak = 0;
      int repairs = 0;
      for (int row = 0; row < rules.rows; ++row) {
        for (int column = 0; column < rules.columns; ++column)
          peak = std::max(peak, std::abs(view.line_integral(column, row, repairs)));
      }
      peaks[i] = peak;
    });
    std::erase(peaks, 0.0F);
    if (!peaks.empty()) return peaks[0];
  }
  return 0;
}

}  // namespace tomonest
