#include "reconstruction/estimation/inspection/motion.hpp"

#include <opencv2/imgproc.hpp>

#include "reconstruction/estimation/inspection/sums.hpp"

namespace tomonest {

Motion::Motion(Evidence& evidence)
    : values_(std::move(evidence.thumbnails.values)),
      bands_(static_cast<int>(evidence.thumbnails.band_count())),
      pictures_(static_cast<int>(evidence.thumbnails.views), static_cast<int>(evidence.thumbnails.size()),
                values_.data()) {
  // Line integrals may have any unit, and their squares must fit a float.
  const double unit = evidence.survey.peak > 0 ? evidence.survey.peak : 1;
  parallel_for(pictures_.rows, [&](Index view) {
    const std::span cells(pictures_[static_cast<int>(view)], pictures_.cols);
    if (evidence.counts()) {
      // The root of a count has the same noise at every level.
      for (float& cell : cells) cell = std::sqrt(cell > 0 ? cell : 0);
    }
    const double mean = sum_of(pictures_.cols, [&](Index i) { return double{cells[i]}; }) / pictures_.cols;
    const double level = evidence.counts() ? std::max(mean, 1e-15) : unit;
    const auto gain = static_cast<float>(1 / level);
    const auto offset = static_cast<float>(evidence.counts() ? 1 : mean / level);
    for (float& cell : cells) cell = cell * gain - offset;
  });

  const std::vector<Index> order = evidence.turning.by_angle(evidence.sound);
  const Index count = std::ssize(order);
  mean_ = mean_of(order);
  const cv::Mat1f blank = cv::Mat1f::zeros(mean_.size());
  Series gains;
  Series contrasts;
  Series sways;
  cv::Mat1f slopes;
  cv::Sobel(mean_, slopes, -1, 1, 0, 1, 1, 0, cv::BORDER_REPLICATE);
  const double steepness = std::max(slopes.dot(slopes), 1e-30) * static_cast<double>(slopes.total());
  for (const Index i : spread_views(count - 1, 64)) {
    // 3/8 of a scan is far from a whole turn, and from a half, for all usual arcs.
    gains.push_back(distance(order[i], order[(i + 3 * count / 8) % count]) - distance(order[i], order[i + 1]));
    sways.push_back(std::pow(slopes.dot(picture(order[i]) - picture(order[(i + 3 * count / 8) % count])), 2) /
                    steepness);
    contrasts.push_back(distance(picture(order[i]), blank));
  }
  travel_ = std::max(quantile(gains, 0.75), 0.0);
  only_sways_ = travel_ > 0 && quantile(sways, 0.75) > travel_ / 3 && quantile(sways, 0.75) < distance(slopes, blank);
  negligible_ = kNegligible * kNegligible * median(contrasts);
}

cv::Mat1f Motion::mean_of(std::span<const Index> views) const {
  cv::Mat1f mean(bands_, pictures_.cols / bands_, 0.0F);
  float* sums = mean[0];
  const float share = 1 / static_cast<float>(views.size());
  for (const Index view : views) {
    const float* cells = pictures_[static_cast<int>(view)];
    for (int cell = 0; cell < pictures_.cols; ++cell) sums[cell] += share * cells[cell];
  }
  return mean;
}

double Motion::distance(const cv::Mat1f& a, const cv::Mat1f& b) {
  const float* from = a[0];
  const float* to = b[0];
  const Index cells = Index{a.rows} * a.cols;
  return sum_of(cells, [&](Index i) { return (from[i] - to[i]) * (from[i] - to[i]); }) / static_cast<double>(cells);
}

double Motion::distance_in_few_columns(const cv::Mat1f& a, const cv::Mat1f& b) {
  constexpr int kWidestShare = 40;
  const cv::Mat1f change = a - b;
  cv::Mat1f squares;
  cv::reduce(change.mul(change), squares, 0, cv::REDUCE_AVG);
  cv::sort(squares, squares, cv::SORT_DESCENDING);
  return cv::sum(squares.colRange(0, squares.cols / kWidestShare + 2))[0] / squares.cols;
}

double Motion::distance_to_mirror(const cv::Mat1f& a, const cv::Mat1f& b) {
  // A cell matches any value between its partner's neighbours, after Birchfield and Tomasi (1998).
  cv::Mat1f mirror;
  cv::flip(b, mirror, 1);
  const int cells = a.cols - 2;
  cv::Mat1f low;
  cv::Mat1f high;
  cv::erode(mirror.colRange(1, cells + 1), low, cv::Mat1b::ones(1, 3));
  cv::dilate(mirror.colRange(1, cells + 1), high, cv::Mat1b::ones(1, 3));

  const int farthest = cells / 2;
  Series distances(2 * farthest + 1);
  parallel_for(std::ssize(distances), [&](Index i) {
    const int shift = static_cast<int>(i) - farthest;
    const Range shared = Range{0, cells} & Range{shift, cells + shift};
    double sum = 0;
    for (int band = 0; band < a.rows; ++band) {
      for (auto c = static_cast<int>(shared.begin); c < shared.end; ++c) {
        const float value = a(band, c + 1);
        const float miss = value - std::clamp(value, low(band, c - shift), high(band, c - shift));
        sum += miss * miss;
      }
    }
    distances[i] = sum / static_cast<double>(a.rows * shared.size());
  });
  return *std::min_element(distances.begin(), distances.end());
}

}  // namespace tomonest
