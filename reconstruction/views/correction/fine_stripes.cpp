// Wiener's filter on the lasting profile, in bands of width. Stripes are the same in each quarter of the scan, and what
// the sample and the noise add to the profile is not.
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/row_stripes.hpp"

namespace tomonest {
namespace {

constexpr int kQuarters = 4;
/// Each band holds what a parabola over this many pixels each way leaves, and one over half as many does not.
constexpr std::array kReaches{2, 4, 8, 16};
/// White stripes have half as much variance in each wider band. Much more than this is the sample's.
constexpr float kMostGrowth = 2;
/// A column that stands out by this many standard deviations is an edge of the sample.
constexpr float kEdgeSigmas = 5;
/// Stripes have up to this share of their variance in common with their mirror image, by chance.
constexpr float kChanceShare = 0.5F;
/// A band's variance cannot be told from a smaller share of the row.
constexpr double kLeastFreeShare = 0.2;

/// Each row, less Savitzky and Golay's local parabola.
cv::Mat1f beyond_parabola(const cv::Mat1f& rows, int reach) {
  const auto m = static_cast<float>(reach);
  cv::Mat1f taps(1, 2 * reach + 1);
  for (int i = -reach; i <= reach; ++i)
    taps(i + reach) = 3 * (3 * m * m + 3 * m - 1 - 5 * static_cast<float>(i * i)) / ((4 * m * m - 1) * (2 * m + 3));
  cv::Mat1f smooth;
  cv::sepFilter2D(rows, smooth, -1, taps, cv::Mat1f::ones(1, 1), {-1, -1}, 0, cv::BORDER_REPLICATE);
  return rows - smooth;
}

/// Of the mean of the rows after the first, averaged over `reach` columns each way.
cv::Mat1f variance_of_mean(const cv::Mat1f& rows, int reach) {
  cv::Mat1f mean;
  cv::reduce(rows.rowRange(1, rows.rows), mean, 0, cv::REDUCE_AVG);
  cv::Mat1f sum = cv::Mat1f::zeros(mean.size());
  for (int row = 1; row < rows.rows; ++row) cv::accumulateSquare(rows.row(row) - mean, sum);
  cv::blur(sum / (kQuarters * (kQuarters - 1)), sum, {2 * reach + 1, 1});
  return sum;
}

/// The variance, around each column, of what a row has in common with its mirror image across the `axis`.
cv::Mat1f mirrored_variance(const cv::Mat1f& row, double axis, int reach) {
  cv::Mat1f products = cv::Mat1f::zeros(row.size());
  for (int c = 0; c < row.cols; ++c) {
    const double other = 2 * axis - c;
    if (!(other >= 0 && other <= row.cols - 1)) continue;
    const auto share = static_cast<float>(other - std::floor(other));
    products(c) = row(c) * std::lerp(row(static_cast<int>(other)), row(static_cast<int>(std::ceil(other))), share);
  }
  cv::blur(products, products, {2 * reach + 1, 1});
  return products;
}

cv::Mat1b widened(const cv::Mat1b& marks, int reach) {
  cv::Mat1b wider;
  cv::dilate(marks, wider, cv::Mat1b::ones(1, 2 * reach + 1));
  return wider;
}

std::vector<float> where(const cv::Mat1f& values, const cv::Mat1b& marks) {
  std::vector<float> picked;
  for (int c = 0; c < values.cols; ++c) {
    if (marks(c) != 0) picked.push_back(values(c));
  }
  return picked;
}

}  // namespace

cv::Mat1f steps_of(const cv::Mat1f& table) { return table.colRange(1, table.cols) - table.colRange(0, table.cols - 1); }

cv::Mat1f lasting_profile(const cv::Mat1f& sinogram) {
  const cv::Mat1f steps = middle_mean(steps_of(sinogram));
  cv::Mat1f profile = cv::Mat1f::zeros(1, sinogram.cols);
  std::partial_sum(steps[0], steps[0] + steps.cols, profile[0] + 1);
  return profile;
}

float robust_size(std::vector<float> values) {
  for (float& value : values) value = std::abs(value);
  return 1.4826F * quantile(values, 0.5);
}

cv::Mat1f fine_stripes(const cv::Mat1f& sinogram, cv::Mat1b edges, double axis, float least) {
  edges = edges.clone();
  cv::Mat1f profiles = lasting_profile(sinogram);
  for (int quarter = 0; quarter < kQuarters; ++quarter)
    profiles.push_back(lasting_profile(
        sinogram.rowRange(quarter * sinogram.rows / kQuarters, (quarter + 1) * sinogram.rows / kQuarters)));

  cv::Mat1f stripes = cv::Mat1f::zeros(1, sinogram.cols);
  cv::Mat1f narrower = cv::Mat1f::zeros(profiles.size());
  float total = INFINITY;
  for (const int reach : kReaches) {
    const cv::Mat1b free = widened(edges, reach) == 0;
    if (cv::countNonZero(free) < kLeastFreeShare * sinogram.cols) break;
    const cv::Mat1f beyond = beyond_parabola(profiles, reach);
    const cv::Mat1f band = beyond - narrower;
    narrower = beyond;
    const cv::Mat1f doubt = variance_of_mean(band, 2 * reach);

    // The stripes' variance is measured where the sample adds least.
    std::vector<float> doubts = where(doubt, free);
    const cv::Mat1b quiet = free & (doubt <= quantile(doubts, 0.5));
    const float size = robust_size(where(band.row(0), quiet));
    total = std::min(size * size, kMostGrowth * total);
    const float variance = total - quantile(doubts, 0.25);

    for (int c = 0; c < band.cols; ++c) {
      if (free(c) != 0 && band(0, c) * band(0, c) > kEdgeSigmas * kEdgeSigmas * (total + doubt(c)) + least * least)
        edges(c) = 1;
    }
    const cv::Mat1b near_edge = widened(edges, reach);
    // The edge of a round sample stands still too, and may be no higher than the stripes.
    const cv::Mat1f round = cv::max(mirrored_variance(band.row(0), axis, reach) - kChanceShare * variance, 0);
    for (int c = 0; variance > 0 && c < band.cols; ++c) {
      if (near_edge(c) == 0) stripes(c) += band(0, c) * variance / (variance + doubt(c) + round(c));
    }
  }
  return stripes;
}

}  // namespace tomonest
