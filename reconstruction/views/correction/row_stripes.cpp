#include "reconstruction/views/correction/row_stripes.hpp"

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

// The shares below are empirical. tests/reconstruction/stripes_test.cpp tries them on scans with and without stripes.

/// A stripe may be a fortieth of the row wide, within these bounds.
constexpr int kLeastWidest = 8;
constexpr int kMostWidest = 32;
/// Data without noise still have rounding. A difference under this share of the row's range never counts.
constexpr float kNegligible = 2e-4F;
/// What is under this share is nothing but rounding.
constexpr float kRounding = 1e-5F;
/// Against the pixels around it, a stuck one changes this little from view to view, and an erratic one this much.
constexpr float kStuckShare = 0.1F;
constexpr float kErraticShare = 3;
/// An erratic pixel also changes this many times as much as its periods' means do.
constexpr double kLeastRestlessness = 1.5;
/// In pixels: how far a wall that is nearly centred lies from the mirror image of its other side.
constexpr double kMirrorReach = 2;
/// A pixel's slope counts from this many of its standard errors, and up to this. A steeper one is the sample's.
constexpr float kSlopeSigmas = 4;
constexpr float kMostSlope = 0.5F;
/// A pixel's drift is the median of this many periods each way, and counts where its variance passes this share of the
/// rest.
constexpr int kDriftReach = 3;
constexpr float kDriftShare = 0.6F;
/// Over more columns, interpolation errs more than a stripe that starts within a period.
constexpr Index kWidestInterpolated = 3;

/// With no noise, sound pixels stand still too, wherever nothing passes by. Unlike stuck ones, they do not lie between
/// two that move. At the detector's edge there is only one neighbour, and they follow on from that without a jump.
bool is_sound_but_still(const cv::Mat1f& sinogram, const cv::Mat1f& unrest, Range run) {
  const auto left = static_cast<int>(run.begin - 1);
  const auto right = static_cast<int>(run.end);
  const auto step = [&](int from) { return middle_mean(cv::abs(sinogram.col(from + 1) - sinogram.col(from)))(0); };
  if (left < 0) return step(right - 1) <= kErraticShare * step(right);
  if (right == unrest.cols) return step(left) <= kErraticShare * step(left - 1);
  const float own = unrest((left + right) / 2);
  const auto [calmer, livelier] = std::minmax(unrest(left), unrest(right));
  return kStuckShare * calmer <= own && own <= livelier;
}

std::vector<Range> useless_columns(const cv::Mat1f& sinogram, const cv::Mat1f& unrest, int widest, double axis) {
  const int count = unrest.cols;
  // Every fourth column is enough to tell what is usual over twice the widest stripe each way.
  cv::Mat1f window(0, count);
  cv::Mat1f padded;
  cv::copyMakeBorder(unrest, padded, 0, 0, 2 * widest, 2 * widest, cv::BORDER_REFLECT_101);
  for (int first = 0; first <= 4 * widest; first += 4) window.push_back(padded.colRange(first, first + count));
  const cv::Mat1f usual = middle_mean(window);
  // The sample too makes a pixel restless: one with few photons behind a wire or a wall about the axis, and one over
  // which an edge creeps. That changes it no more from view to view than it does from period to period.
  const auto is_sample = [&](int c) {
    const double mirror = 2 * axis - c;
    for (int other = 0; other < count; ++other) {
      if (std::abs(other - mirror) <= kMirrorReach && 2 * unrest(other) > unrest(c)) return true;
    }
    const cv::Mat1f column = sinogram.col(c);
    return unrest(c) < kLeastRestlessness *
                           cv::norm(column.rowRange(1, column.rows), column.rowRange(0, column.rows - 1), cv::NORM_L1);
  };
  const auto is_useless = [&](Index column) {
    const auto c = static_cast<int>(column);
    const float beside = std::max({padded(2 * widest + c - 2), padded(2 * widest + c + 2), usual(c)});
    return unrest(c) < kStuckShare * usual(c) || (unrest(c) > kErraticShare * beside && !is_sample(c));
  };
  std::vector<Range> runs = runs_where(count, is_useless);
  std::erase_if(runs, [&](Range run) { return run.size() > widest || is_sound_but_still(sinogram, unrest, run); });
  return runs;
}

void interpolate(cv::Mat1f& sinogram, Range run) {
  const Index left = run.begin > 0 ? run.begin - 1 : run.end;
  const Index right = run.end < sinogram.cols ? run.end : left;
  for (int period = 0; period < sinogram.rows; ++period) {
    float* row = sinogram[period];
    for (Index c = run.begin; c < run.end; ++c)
      row[c] =
          std::lerp(row[left], row[right], static_cast<float>(c - run.begin + 1) / static_cast<float>(run.size() + 1));
  }
}

/// The sizes of some second differences from column to column.
std::vector<float> bends_of(const cv::Mat1f& table) {
  constexpr Index kSample = 2039;
  const cv::Mat1f bends = steps_of(steps_of(table));
  std::vector<float> some;
  for (const Index i : spread_views(static_cast<Index>(bends.total()), kSample)) some.push_back(std::abs(bends[0][i]));
  return some;
}

/// The standard deviation of a period's noise, from the changes between periods. A bend of those has 12 times its
/// variance. With no noise, a tenth of the bends or more are only rounding. The sample's own roughness then takes its
/// place, or each of its edges would seem significant.
float noise_in(const cv::Mat1f& changes) {
  std::vector<float> bends = bends_of(changes);
  if (quantile(bends, 0.1) > kRounding) return robust_size(std::move(bends)) / std::sqrt(12.0F);
  std::erase_if(bends, [](float bend) { return bend <= kRounding; });
  return bends.empty() ? 0 : static_cast<float>(cv::norm(bends) / std::sqrt(12 * bends.size()));
}

/// What stands out, over one or two columns, from the slope of each period.
cv::Mat1f narrow_excess(const cv::Mat1f& sinogram) {
  const cv::Mat1f steps = steps_of(sinogram);
  const cv::Mat1f jumps = steps - median_along_rows(steps, 3);
  cv::Mat1f level = cv::Mat1f::zeros(sinogram.size());
  for (int c = 0; c < jumps.cols; ++c) {
    for (int period = 0; period < jumps.rows; ++period) level(period, c + 1) = level(period, c) + jumps(period, c);
  }
  return level - median_along_rows(level, 2);
}

cv::Mat1f column_means(const cv::Mat1f& table) {
  cv::Mat1f means;
  cv::reduce(table, means, 0, cv::REDUCE_AVG);
  return means;
}

/// For each column, the slope of `errors` over `values`, where it is significant. Cauchy's weights keep passing
/// features out of the fit.
cv::Mat1f fit_slopes(const cv::Mat1f& errors, const cv::Mat1f& values, float noise) {
  constexpr int kRounds = 3;
  constexpr float kTiny = 1e-20F;
  const auto of_all = [&](const cv::Mat1f& row) -> cv::Mat1f { return cv::repeat(row, values.rows, 1); };
  cv::Mat1f weights = cv::Mat1f::ones(values.size());
  cv::Mat1f slopes;
  cv::Mat1f variances;
  for (int round = 0; round < kRounds; ++round) {
    const cv::Mat1f weight = column_means(weights);
    const auto mean_of = [&](const cv::Mat1f& table) -> cv::Mat1f { return column_means(table.mul(weights)) / weight; };
    const cv::Mat1f x = values - of_all(mean_of(values));
    const cv::Mat1f y = errors - of_all(mean_of(errors));
    const cv::Mat1f spread = mean_of(x.mul(x)) + kTiny;
    slopes = mean_of(x.mul(y)) / spread;
    const cv::Mat1f misses = y - x.mul(of_all(slopes));
    // The mean size of normal noise is 0.8 of its standard deviation.
    const cv::Mat1f scale = cv::max(1.25 * mean_of(cv::abs(misses)), static_cast<double>(noise));
    variances = scale.mul(scale) / spread.mul(weight, values.rows);
    const cv::Mat1f sigmas = misses / of_all(2 * scale);
    weights = 1 / (1 + sigmas.mul(sigmas));
  }
  // A pixel errs in most periods. A wire or a wall that passes raises its value and its excess in a few.
  const cv::Mat1f usual = middle_mean(cv::abs(errors));
  const cv::Mat1f spread = middle_mean(cv::abs(values - of_all(middle_mean(values))));
  for (int c = 0; c < slopes.cols; ++c) {
    const float size = std::abs(slopes(c));
    const bool is_of_pixel = size < kMostSlope && 2 * usual(c) > std::max(kSlopeSigmas * noise, size * spread(c));
    const float trust = 1 - kSlopeSigmas * kSlopeSigmas * variances(c) / (size * size + kTiny);
    slopes(c) *= is_of_pixel ? std::max(trust, 0.0F) : 0;
  }
  return slopes;
}

/// The part of each column that changes slowly, as far as it stands above the rest.
cv::Mat1f drift_of(const cv::Mat1f& errors, float noise, const cv::Mat1b& kept) {
  const cv::Mat1f drift = median_down_columns(errors, kDriftReach);
  const cv::Mat1f rest = errors - drift;
  const cv::Mat1f rest_variance = column_means(rest.mul(rest));
  cv::Mat1f trust = column_means(drift.mul(drift));
  for (int c = 0; c < trust.cols; ++c) {
    const float least = kDriftShare * std::max(rest_variance(c), noise * noise);
    trust(c) = kept(c) == 0 && trust(c) > least ? 1 - least / trust(c) : 0;
  }
  return drift.mul(cv::repeat(trust, drift.rows, 1));
}

/// Where a narrow stripe starts or ends within a period, no offset fits all of its views.
void mark_onsets(cv::Mat1f& offsets, float least) {
  constexpr float kNearlyAll = 0.85F;
  const cv::Mat1f before = offsets.clone();
  for (int period = 1; period + 1 < offsets.rows; ++period) {
    const float* earlier = before[period - 1];
    const float* later = before[period + 1];
    const auto is_onset = [&](Index c) {
      const float change = later[c] - earlier[c];
      return std::abs(change) > least && std::abs((before[period][c] - earlier[c]) / change - 0.5F) < kNearlyAll - 0.5F;
    };
    for (const Range run : runs_where(offsets.cols, is_onset)) {
      if (run.size() <= kWidestInterpolated) std::fill(offsets[period] + run.begin, offsets[period] + run.end, NAN);
    }
  }
}

}  // namespace

RowStripes find_row_stripes(const cv::Mat1f& sinogram, const cv::Mat1f& unrest, double axis) {
  RowStripes found{.offsets = cv::Mat1f::zeros(sinogram.size()), .slopes = cv::Mat1f::zeros(1, sinogram.cols)};
  double low = 0;
  double high = 0;
  cv::minMaxLoc(sinogram, &low, &high);
  if (!(high > low) || sinogram.cols < 2 * kLeastWidest) return found;

  // In units of the row's range, so that squares fit a float.
  const cv::Mat1f measured = sinogram / (high - low);
  cv::Mat1f sound = measured.clone();
  const int widest = std::clamp(sinogram.cols / 40, kLeastWidest, kMostWidest);
  const std::vector<Range> useless = useless_columns(measured, unrest / (high - low), widest, axis);
  for (const Range run : useless) interpolate(sound, run);
  const cv::Mat1f changes = sound.rowRange(1, sound.rows) - sound.rowRange(0, sound.rows - 1);
  const StripeScales scales{
      .noise = std::max(noise_in(changes), kNegligible),
      .fine = std::max(robust_size(bends_of(lasting_profile(sound))) / std::sqrt(6.0F), kNegligible),
      .widest = widest};

  const cv::Mat1b centred = centred_features(sound, scales, axis);
  const cv::Mat1b lingering = lingering_periods(sound, scales);
  const cv::Mat1b kept = centred | (lingering > 1);
  // What lingers for less leaves the lasting profile as it is.
  const cv::Mat1b kept_in_profile = centred | (lingering > sound.rows / 4.0);
  remove_sharp_stripes(sound, scales, kept);
  remove_lasting_stripes(sound, scales, centred, lingering);
  sound -= cv::repeat(fine_stripes(sound, kept_in_profile, axis, kNegligible), sound.rows, 1);

  // Of all that is wrong with a pixel, some follows its value, and some changes with time.
  const cv::Mat1f excess = narrow_excess(sound);
  const cv::Mat1f values = sound - excess;
  cv::Mat1f slopes = fit_slopes(measured - values, values, scales.noise);
  slopes.setTo(0, kept);
  const cv::Mat1f by_value = values.mul(cv::repeat(slopes, values.rows, 1));
  const cv::Mat1f by_time = measured - sound - by_value;
  cv::Mat1f errors = median_down_columns(by_time, 2);
  const cv::Mat1f drift = drift_of(by_time + excess - errors, scales.noise, kept);
  by_time.copyTo(errors, cv::abs(by_time - errors) > scales.least_step());
  errors += drift;

  // A pixel reads p = (1 + slope) * value + error.
  cv::divide(errors, cv::repeat(1 + slopes, errors.rows, 1), errors);
  mark_onsets(errors, scales.least_step());
  for (const Range run : useless) errors.colRange(static_cast<int>(run.begin), static_cast<int>(run.end)) = NAN;
  return {.offsets = errors * (high - low), .slopes = slopes / (1 + slopes)};
}

}  // namespace tomonest
