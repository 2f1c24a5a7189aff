#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/row_stripes.hpp"

namespace tomonest {
namespace {

/// In columns: how far a feature is followed, and marked.
constexpr int kSlide = 3;
/// A feature has slid in a period if its column has lost this share of its height, and one beside it has gained half of
/// that.
constexpr float kLostShare = 0.3F;
constexpr int kSlidingPeriods = 2;

/// As a stripe is, whatever passes over it.
bool is_always_there(const cv::Mat1f& jumps, int column) {
  const cv::Mat1f own = jumps.col(column);
  const std::vector<float> heights(own.begin(), own.end());
  return 2 * quantile(heights, 0.1) > quantile(heights, 0.5) && quantile(heights, 0.5) > 0;
}

/// For how many periods a feature stays in a column before it slides on; 0 if it does not slide. `jumps` are of one
/// sign. A stripe that ends leaves nothing in the columns beside it.
int periods_before_sliding(const cv::Mat1f& jumps, int column, float least) {
  int top = 0;
  for (int period = 1; period < jumps.rows; ++period) top = jumps(period, column) > jumps(top, column) ? period : top;
  const float height = jumps(top, column);
  int lingering = 0;
  int sliding = 0;
  for (int period = 0; period < jumps.rows; ++period) {
    const float lost = height - std::max(jumps(period, column), 0.0F);
    float gained = 0;
    for (int c = std::max(column - kSlide, 0); c <= std::min(column + kSlide, jumps.cols - 1); ++c)
      gained = std::max(gained, jumps(period, c) - std::max(jumps(top, c), 0.0F));
    lingering += 2 * lost < height ? 1 : 0;
    sliding += lost > kLostShare * height && 2 * gained > lost && 2 * gained > least ? 1 : 0;
  }
  if (sliding < kSlidingPeriods) return 0;
  return is_always_there(jumps, column) ? std::min(lingering, kSlidingPeriods) : lingering;
}

}  // namespace

cv::Mat1f jumps_of(const cv::Mat1f& sinogram) {
  const cv::Mat1f steps = steps_of(sinogram);
  return steps - median_along_rows(steps, 2);
}

cv::Mat1b lingering_periods(const cv::Mat1f& sinogram, const StripeScales& scales) {
  cv::Mat1b periods = cv::Mat1b::zeros(1, sinogram.cols);
  const cv::Mat1f rising = jumps_of(sinogram);
  const float least = scales.least_step();
  cv::Mat1f highest;
  cv::reduce(cv::abs(rising), highest, 0, cv::REDUCE_MAX);
  cv::dilate(highest, highest, cv::Mat1b::ones(1, 2 * kSlide + 3));
  for (const cv::Mat1f& jumps : {rising, cv::Mat1f(-rising)}) {
    cv::Mat1f heights;
    cv::reduce(jumps, heights, 0, cv::REDUCE_MAX);
    for (int c = 0; c < jumps.cols; ++c) {
      // Beside a far stronger stripe, a feature must give way.
      if (!(heights(c) > std::max(least, highest(c) / 2))) continue;
      cv::Mat1b near = periods.colRange(std::max(c - 1, 0), std::min(c + kSlide, periods.cols));
      cv::max(near, periods_before_sliding(jumps, c, least), near);
    }
  }
  return periods;
}

}  // namespace tomonest
