#include <opencv2/core.hpp>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/survey.hpp"

namespace tomonest {
namespace {

constexpr int kLeastSide = 16;
constexpr std::size_t kFewestChanges = 3;
/// A cone, or a sample that is cut off, changes the rows' sums too, but no more than the columns'. This is twice that,
/// in amplitude.
constexpr double kFarMore = 4;
/// As a share of the peak: a change that rounding could make.
constexpr double kLeastChange = 1e-3;

double mean_square(const cv::Mat& values) { return values.dot(values) / static_cast<double>(values.total()); }

double mean_square_of_means(const cv::Mat& values, int along) {
  cv::Mat means;
  cv::reduce(values, means, along, cv::REDUCE_AVG);
  return mean_square(means);
}

}  // namespace

bool axis_lies_across(const Survey& survey, const std::function<bool(Index)>& is_sound) {
  const auto rows = static_cast<int>(survey.picture_rows);
  const auto columns = static_cast<int>(survey.picture_columns);
  // From view to view: the change in the rows' means, in the columns' means, and in all.
  std::vector<double> down;
  std::vector<double> across;
  std::vector<double> all;
  cv::Mat before;
  for (const auto& [view, values] : survey.pictures) {
    if (!is_sound(view)) continue;
    cv::Mat picture;
    cv::Mat(values).reshape(1, rows).convertTo(picture, CV_64F, 1, -cv::mean(values)[0]);
    if (!before.empty()) {
      const cv::Mat change = picture - before;
      down.push_back(mean_square_of_means(change, 1));
      across.push_back(mean_square_of_means(change, 0));
      all.push_back(mean_square(change));
    }
    before = picture;
  }
  if (std::min(rows, columns) < kLeastSide || all.size() < kFewestChanges) return false;

  const double change = quantile(all, 0.5);
  const bool moves = change > std::pow(kLeastChange * survey.peak, 2);
  // A beam that wanders up and down changes whole rows alike.
  const bool whole_rows = kFarMore * (change - quantile(down, 0.5)) < change;
  // Scaled so that noise alone makes all three equal.
  return moves && !whole_rows &&
         quantile(down, 0.5) * columns > kFarMore * std::max(quantile(across, 0.5) * rows, change / 2);
}

}  // namespace tomonest
