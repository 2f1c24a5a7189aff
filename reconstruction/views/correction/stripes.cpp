#include "reconstruction/views/correction/stripes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "reconstruction/core/error.hpp"
#include "reconstruction/views/correction/host_pass.hpp"
#include "reconstruction/views/correction/row_stripes.hpp"

namespace tomonest {
namespace {

/// In a whole turn each is 15 degrees, in which a feature of the sample moves on.
constexpr Index kPeriods = 24;
constexpr Index kFewestViews = 12;

[[gnu::target_clones("avx512f", "avx2", "default")]] void add_row(const float* __restrict values,
                                                                  const float* __restrict last, Index count,
                                                                  float* __restrict sums, float* __restrict changes) {
  for (Index c = 0; c < count; ++c) {
    sums[c] += values[c];
    changes[c] += std::abs(values[c] - last[c]);
  }
}

/// What is summed over the views for one row: transmissions, or line integrals that were given as such.
struct RowSums {
  cv::Mat1f periods, changes;
  std::vector<float> last, values;

  RowSums(Index period_count, int columns)
      : periods(cv::Mat1f::zeros(static_cast<int>(period_count), columns)),
        changes(cv::Mat1f::zeros(1, columns)),
        last(columns),
        values(columns) {}

  /// Of the view in `values`.
  void add(Index period, bool is_first) {
    if (is_first) last = values;
    add_row(values.data(), last.data(), std::ssize(values), periods[static_cast<int>(period)], changes[0]);
    last.swap(values);
  }
};

}  // namespace

Stripes::Stripes(const Scan& scan)
    : columns_(scan.columns), views_(scan.view_count()), periods_(std::min(kPeriods, views_)), rows_{0, scan.rows} {
  if (views_ < kFewestViews)
    throw InputError("corrections.stripes",
                     fmt::format("stripes cannot be told from the sample in fewer than {} views", kFewestViews));
  axis_ = axis_line_of(scan);
  period_of_view_.resize(views_);
  const std::vector<Index> order = views_along_path(scan);
  for (Index i = 0; i < views_; ++i) period_of_view_[order[i]] = static_cast<std::uint8_t>(i * periods_ / views_);
}

void Stripes::find(const ProjectionSource& source, const PixelRules& rules, Range rows, const Observer& observer) {
  rows_ = rows;
  std::future<void> cleared = start_on_pool([this] { offsets_.resize(rows_.size() * periods_ * columns_); });
  units_.resize(rows.size());
  slopes_.resize(rows.size() * columns_);
  std::vector<float> counts(periods_);
  for (Index view = 0; view < views_; ++view) ++counts[period_of_view_[view]];

  const Index parts = ceil_div(rows.size() * (periods_ + 3) * columns_ * kFloatBytes, kPassBytes);
  for (Index part = 0; part < parts; ++part) {
    const Range band = share_of(rows, part, parts);
    std::vector<std::optional<RowSums>> sums(band.size());
    const auto add = [&](Index view, const RawRows& raw, Index row) {
      std::optional<RowSums>& own = sums[row - band.begin];
      if (!own) own.emplace(periods_, rules.columns);
      int repairs = 0;
      raw.through(rules).binned_row(static_cast<int>(row), own->values.data(), repairs);
      own->add(period_of_view_[view], view == 0);
    };
    accumulate_views(
        source, spread_views(views_, views_), band, [&](Range some) { return rules.raw_rows(some); }, add, observer);

    if (cleared.valid()) cleared.get();
    parallel_for(band.size(), [&](Index i) {
      observer.check_stop();
      const Index row = band.begin + i;
      cv::Mat1f& sinogram = sums[i]->periods;
      cv::Mat1f& unrest = sums[i]->changes;
      for (int period = 0; period < sinogram.rows; ++period) sinogram.row(period) /= counts[period];
      if (rules.logarithm) {
        cv::Mat1f level;
        cv::reduce(sinogram, level, 0, cv::REDUCE_AVG);
        unrest /= level;
        cv::log(sinogram, sinogram);
        sinogram *= -1;
      }
      for (Index k = 0; rules.stripes != nullptr && k < periods_ * columns_; ++k)
        sinogram[0][k] -= rules.stripes[row * columns_ + k % columns_];
      keep(row, find_row_stripes(sinogram, unrest, axis_.at(row)));
      sums[i].reset();
    });
  }
}

void Stripes::keep(Index row, const RowStripes& found) {
  const Index line = row - rows_.begin;
  const float* offsets = found.offsets[0];
  const Index count = periods_ * columns_;
  float most = 1e-30F;
  for (Index i = 0; i < count; ++i) most = std::abs(offsets[i]) > most ? std::abs(offsets[i]) : most;
  const float unit = units_[line] = most / std::numeric_limits<std::int16_t>::max();
  for (Index i = 0; i < count; ++i)
    offsets_[line * count + i] =
        std::isnan(offsets[i]) ? kUseless : static_cast<std::int16_t>(cvRound(offsets[i] / unit));
  std::copy_n(found.slopes[0], columns_, &slopes_[line * columns_]);
}

}  // namespace tomonest
