
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <opencv2/core.hpp>
#include <optional>

#include "reconstruction/views/correction/detector_response.hpp"
#include "reconstruction/views/correction/host_pass.hpp"
#include "reconstruction/views/correction/row_stripes.hpp"

namespace tomonest {
namespace {

constexpr Index kSampledViews = 32;
constexpr Index kFewestSampledViews = 8;
/// A smaller error does not count. It is a share of the pixel's own transmission, or of the largest line integral.
constexpr float kLeastError = 0.03F;
/// A cluster, and a pixel at the edge, are more like a sample. Their error must be so many times that.
constexpr float kCoarserError = 6;
/// It must also pass the roughness around it so many times, and show in this share of the views.
constexpr float kRoughnesses = 6;
constexpr double kSteadyShare = 0.87;
/// The most stuck pixels in a row, and the farthest that a cluster of them reaches from any of its own.
constexpr int kLongestRun = 8;
constexpr int kClusterReach = 3;
/// A dead pixel has less than this share of its neighbours' signal, in the flats or in the views.
constexpr float kDeadInFlats = 0.2F;
constexpr float kDeadInViews = 0.03F;
/// A pixel that changes by less than this share has no noise but that of rounding.
constexpr float kRoundingShare = 2e-4F;
/// A transmission that no sample gives.
constexpr float kBrighterThanAir = 1.25F;

/// Each pixel's mean and standard deviation over a sample of the views, within the crop.
struct PixelMoments {
  cv::Mat1f mean, deviation;

  PixelMoments(const ProjectionSource& source, const PixelRules& rules, const Observer& observer)
      : mean(rules.end_row - rules.first_row, rules.end_column - rules.first_column), deviation(mean.size()) {
    const std::vector<Index> sample = spread_views(source.shape().views, kSampledViews);
    const auto views = static_cast<float>(sample.size());
    const float lowest = rules.logarithm ? 0 : -INFINITY;
    const auto add = [&](Index i, const RawRows& raw, Index row) {
      std::vector<float> values(mean.cols);
      raw.through(rules).normalized_row({rules.first_column, rules.end_column}, row, values.data());
      float* __restrict means = mean[static_cast<int>(row - rules.first_row)];
      float* __restrict squares = deviation[static_cast<int>(row - rules.first_row)];
      for (float* sums : {means, squares}) std::fill_n(sums, i == 0 ? mean.cols : 0, 0.0F);
      // Welford's method, under which a pixel that never changes has a deviation of exactly 0.
      const float share = 1 / static_cast<float>(i + 1);
      for (int x = 0; x < mean.cols; ++x) {
        const float step = (values[x] < lowest ? lowest : values[x]) - means[x];
        means[x] += share * step;
        squares[x] += (1 - share) * step * step / views;
      }
    };
    accumulate_views(source, sample, {rules.first_row, rules.end_row}, std::identity(), add, observer);
    cv::sqrt(deviation, deviation);
  }
};

/// A pixel whose mean lies a `margin` above all eight at `reach` from it, or below them. With no reach, it is beyond
/// doubt.
struct Suspect {
  cv::Point at;
  int reach = 0;
  float margin = 0;
  /// Its mirror image across the axis stands out too.
  bool is_mirrored = false;
  /// It lies so near the axis that it may be its own mirror image.
  bool is_central = false;

  /// Whether it stands out in this view too. A bead that lingers there comes and goes.
  bool shows_in(const CorrectedView& view, const PixelRules& rules) const {
    const cv::Rect crop(0, 0, rules.end_column - rules.first_column, rules.end_row - rules.first_row);
    const auto value = [&](cv::Point p) { return view.normalized(rules.first_column + p.x, rules.first_row + p.y); };
    for (const cv::Point step : {cv::Point(1, 0), {0, 1}, {1, 1}, {1, -1}}) {
      const cv::Point before = at - reach * step;
      const cv::Point after = at + reach * step;
      if (reach == 0 || (!before.inside(crop) && !after.inside(crop))) continue;
      const float beside = value(before.inside(crop) ? before : after) + value(after.inside(crop) ? after : before);
      if ((value(at) - beside / 2) / margin < 1.0F / 3) return false;
    }
    return true;
  }
};

class StuckPixels {
 public:
  StuckPixels(const PixelRules& rules, const PixelMoments& moments, AxisLine axis)
      : rules_(rules), mean_(moments.mean), deviation_(moments.deviation), axis_(axis) {
    std::vector<float> sizes;
    const std::vector<Index> sample = spread_views(static_cast<Index>(mean_.total()), 10'007);
    for (const Index i : sample) {
      if (std::isfinite(mean_[0][i])) sizes.push_back(std::abs(mean_[0][i]));
    }
    peak_ = quantile(sizes, 0.99);
    const auto is_still = [&](Index i) {
      const bool is_starved = rules.logarithm && mean_[0][i] == 0;
      return !is_starved && deviation_[0][i] <= kRoundingShare * (rules.logarithm ? mean_[0][i] : peak_);
    };
    const Index still = std::ranges::count_if(sample, is_still);
    is_noisy_ = 20 * still < std::ssize(sizes);
  }

  /// Nothing if the pixel is sound.
  std::optional<Suspect> judge(cv::Point at) const {
    // A pixel with no counts at all is repaired anyway, unless it would be taken for starved.
    if (!std::isfinite(mean_(at)) || (rules_.logarithm && mean_(at) == 0 && rules_.least_counts == 0))
      return std::nullopt;
    if (is_dead_in_flats(at) || is_dead_in_views(at)) return Suspect{at};
    if (is_noisy_ && deviation_(at) == 0 && (stands_still(at, {1, 0}) || stands_still(at, {0, 1}))) return Suspect{at};
    for (int reach = 1; reach <= kClusterReach; ++reach) {
      const float margin = margin_over_ring(at, reach);
      if (margin == 0) continue;
      const bool is_too_bright = rules_.logarithm && margin > 0 && mean_(at) > kBrighterThanAir;
      if (is_near_axis(at, 3 + 2 * reach)) {
        if (is_too_bright) return Suspect{.at = at, .reach = reach, .margin = margin, .is_central = true};
        continue;
      }
      const bool is_mirrored = has_mirror_image(at, margin);
      const bool is_denser = rules_.logarithm == (margin < 0);
      if (!(is_mirrored && is_denser)) return Suspect{at, reach, margin, is_mirrored};
    }
    return std::nullopt;
  }

 private:
  bool has(cv::Point at) const { return at.inside({{}, mean_.size()}) && std::isfinite(mean_(at)); }
  float least_error(float level) const { return kLeastError * (rules_.logarithm ? level : peak_); }
  double axis_at(cv::Point at) const { return axis_.at(rules_.first_row + at.y) - rules_.first_column; }
  bool is_near_axis(cv::Point at, int reach) const { return std::abs(at.x - axis_at(at)) < reach; }
  cv::Point mirrored(cv::Point at) const {
    const double across = std::clamp(2 * (axis_at(at) - at.x), -1e6, 1e6);
    const double lean = std::clamp(axis_.at(1) - axis_.at(0), -1.0, 1.0);
    return at + cv::Point(cv::Point2d(across, -lean * across));
  }

  /// The nearest pixels before and after `at`, along `step`, for which `ends` holds. One of them may lie outside.
  template <class Ends>
  std::optional<std::array<cv::Point, 2>> ends_of_run(cv::Point at, cv::Point step, int longest,
                                                      const Ends& ends) const {
    std::array found{at - step, at + step};
    int length = 1;
    for (int side = 0; side < 2; ++side) {
      for (; length <= longest && has(found[side]) && !ends(found[side]); ++length)
        found[side] += (2 * side - 1) * step;
    }
    if (length > longest || (!has(found[0]) && !has(found[1]))) return std::nullopt;
    return std::array{found[has(found[0]) ? 0 : 1], found[has(found[1]) ? 1 : 0]};
  }

  bool is_dead_in_flats(cv::Point at) const {
    if (rules_.gain == nullptr) return false;
    const auto gain = [&](cv::Point p) {
      return rules_.gain[Index{rules_.first_row + p.y} * rules_.pitch + rules_.first_column + p.x];
    };
    const auto is_alive = [&](cv::Point p) { return has(p) && gain(p) < kDeadInFlats * gain(at); };
    for (const cv::Point step : {cv::Point(1, 0), cv::Point(0, 1)}) {
      if (!is_alive(at - step) && !is_alive(at - kClusterReach * step)) continue;
      if (is_alive(at + step) || is_alive(at + kClusterReach * step)) return true;
    }
    return false;
  }

  /// Only a wire on the axis, or a wall about it, is as narrow and as dark in all views.
  bool is_dead_in_views(cv::Point at) const {
    if (!rules_.logarithm || mean_(at) > kDeadInViews) return false;
    const auto is_bright = [&](cv::Point p) { return kDeadInViews * mean_(p) > mean_(at); };
    if (!ends_of_run(at, {1, 0}, kClusterReach, is_bright) || is_near_axis(at, kLongestRun)) return false;
    for (int x = -kClusterReach; x <= kClusterReach; ++x) {
      const cv::Point other = mirrored(at) + cv::Point(x, 0);
      if (has(other) && mean_(other) < kDeadInFlats * mean_(at) / kDeadInViews + kDeadInViews) return false;
    }
    return true;
  }

  /// In a scan with noise, a pixel that never changes. It matters if it is far from those beside it, in some views.
  bool stands_still(cv::Point at, cv::Point step) const {
    if (rules_.logarithm && mean_(at) == 0) return false;  // it may be starved
    const auto ends = ends_of_run(at, step, kLongestRun, [&](cv::Point p) { return deviation_(p) > 0; });
    // Beside the detector's edge, the sample may just not reach it.
    const bool is_air = std::abs(mean_(at) - (rules_.logarithm ? 1.0F : 0.0F)) < least_error(1);
    return ends && !(is_air && (*ends)[0] == (*ends)[1]) && std::ranges::all_of(*ends, [&](cv::Point end) {
             return std::hypot(mean_(at) - mean_(end), deviation_(end)) > least_error(mean_(end));
           });
  }

  /// By how much a pixel's mean lies above all eight at `reach` from it, or below them all. It is 0 unless that is
  /// clear of the pattern that noise in the views and the flats leaves.
  float margin_over_ring(cv::Point at, int reach) const {
    const float own = mean_(at);
    const auto is_like = [&](cv::Point p) { return has(p) && std::abs(own - mean_(p)) <= least_error(mean_(p)); };
    if (is_like(at - cv::Point(reach, 0)) || is_like(at + cv::Point(reach, 0))) return 0;
    std::vector<float> means;
    for (int place = 0; place < 9; ++place) {
      const cv::Point other = at + reach * cv::Point(place % 3 - 1, place / 3 - 1);
      if (other != at && has(other)) means.push_back(mean_(other));
    }
    // A single row cannot tell a pixel from a wire. At the detector's edge, a wider bump may be the tip of anything.
    if (means.size() < (reach == 1 ? 3 : 8)) return 0;
    const auto [low, high] = std::ranges::minmax(means);
    const float margin = own - std::clamp(own, low, high);
    const float excess =
        std::abs(margin) - (means.size() < 8 || reach > 1 ? kCoarserError : 1) * least_error(own - margin);
    return excess > 0 && !lies_on_a_layer(at, reach) && excess > kRoughnesses * roughness_near(at) ? margin : 0;
  }

  /// Along a thin layer, a pixel may be the darkest by a little. It stands out far more from those above and below.
  bool lies_on_a_layer(cv::Point at, int reach) const {
    constexpr float kLayerRatio = 2.5F;
    const auto bend = [&](cv::Point step) {
      return has(at - step) && has(at + step) ? std::abs(mean_(at - step) - 2 * mean_(at) + mean_(at + step)) : NAN;
    };
    return bend({0, reach}) > kLayerRatio * bend({reach, 0});
  }

  /// The standard deviation of the means about their trend, in a window of some hundred pixels.
  float roughness_near(cv::Point at) const {
    const int down = std::min(5, mean_.rows - 1);
    const int across = 30 / (down + 1) + 2;
    std::vector<float> bends;
    for (int y = at.y - down; y <= at.y + down; ++y) {
      for (int x = at.x - across; x <= at.x + across; ++x) {
        if (has({x - 1, y}) && has({x, y}) && has({x + 1, y}))
          bends.push_back(mean_(y, x - 1) - 2 * mean_(y, x) + mean_(y, x + 1));
      }
    }
    return robust_size(std::move(bends)) / std::sqrt(6.0F);
  }

  /// As the two sides of a washer about the axis have.
  bool has_mirror_image(cv::Point at, float margin) const {
    for (int place = 0; place < 25; ++place) {
      const cv::Point other = mirrored(at) + cv::Point(place % 5 - 2, place / 5 - 2);
      for (int reach = 1; has(other) && reach <= kClusterReach; ++reach) {
        const float ratio = margin_over_ring(other, reach) / margin;
        if (ratio > 0.25F && ratio < 4) return true;
      }
    }
    return false;
  }

  const PixelRules& rules_;
  const cv::Mat1f& mean_;
  const cv::Mat1f& deviation_;
  AxisLine axis_;
  float peak_ = 0;
  /// Nearly all pixels change from view to view.
  bool is_noisy_ = false;
};

}  // namespace

std::vector<Index> find_stuck_pixels(const ProjectionSource& source, PixelRules rules, AxisLine axis,
                                     const Observer& observer) {
  if (source.shape().views < kFewestSampledViews) return {};
  // What differs from view to view would make a stuck pixel change.
  rules.view_gain = rules.view_offset = rules.drift = nullptr;
  const PixelMoments moments(source, rules, observer);
  const StuckPixels pixels(rules, moments, axis);
  std::vector<std::vector<Suspect>> rows(moments.mean.rows);
  parallel_for(std::ssize(rows), [&](Index y) {
    for (int x = 0; x < moments.mean.cols; ++x) {
      if (const std::optional<Suspect> suspect = pixels.judge({x, static_cast<int>(y)})) rows[y].push_back(*suspect);
    }
  });
  std::vector<Suspect> suspects;
  for (const std::vector<Suspect>& row : rows) suspects.insert(suspects.end(), row.begin(), row.end());
  // A few hot pixels face each other by chance. Many that do are a groove about the axis, or a fringe of phase
  // contrast.
  if (3 * std::ranges::count(suspects, true, &Suspect::is_mirrored) > std::ssize(suspects))
    std::erase_if(suspects, [](const Suspect& suspect) { return suspect.is_mirrored || suspect.is_central; });
  if (suspects.empty()) return {};

  const std::vector<Index> views = spread_views(source.shape().views, kSampledViews);
  std::vector<std::atomic<int>> showings(suspects.size());
  for_each_view(source, views, {rules.first_row, rules.end_row}, [&](Index /*i*/, const RawRows& raw) {
    for (std::size_t i = 0; i < suspects.size(); ++i)
      showings[i] += suspects[i].shows_in(raw.through(rules), rules) ? 1 : 0;
  });
  std::vector<Index> stuck;
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    const cv::Point at = suspects[i].at;
    if (showings[i] > kSteadyShare * static_cast<double>(views.size()))
      stuck.push_back(Index{rules.first_row + at.y} * rules.pitch + rules.first_column + at.x);
  }
  return stuck;
}

}  // namespace tomonest
