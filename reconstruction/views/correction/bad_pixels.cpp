#include <future>
#include <opencv2/imgproc.hpp>

#include "reconstruction/views/correction/detector_response.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

cv::Mat1f local_median(const cv::Mat1f& image) {
  cv::Mat1f median;
  cv::medianBlur(image, median, 5);
  return median;
}

}  // namespace

std::vector<Index> find_bad_pixels(const ProjectionSource& source, const PixelRules& rules, const Observer& observer) {
  const std::vector<Index> views = spread_views(source.shape().views, 32);
  const auto count = static_cast<float>(views.size());
  const cv::Size size(rules.end_column - rules.first_column, rules.end_row - rules.first_row);
  cv::Mat1f mean(size, 0);
  cv::Mat1f change(size, 0);
  cv::Mat1f previous(size, 0);
  const Range rows{rules.first_row, rules.end_row};
  const auto add_row = [&](Index i, const RawRows& raw, Index row) {
    const CorrectedView view = raw.through(rules);
    const auto y = static_cast<int>(row - rows.begin);
    std::vector<float> samples(size.width);
    view.normalized_row({rules.first_column, rules.end_column}, row, samples.data());
    for (float& sample : samples) sample = view.is_sound(sample) ? sample : 0;
    float* sums = mean[y];
    float* changes = change[y];
    const float* before = previous[y];
    for (int x = 0; x < size.width; ++x) sums[x] += samples[x] / count;
    for (int x = 0; i > 0 && x < size.width; ++x) changes[x] += std::abs(samples[x] - before[x]) / count;
    std::ranges::copy(samples, previous[y]);
  };
  accumulate_views(source, views, rows, std::identity(), add_row, observer);

  // A median follows edges, so what stands out from it is narrower than any part of the object that turns.
  auto later = std::async(std::launch::async, [&] { return local_median(change); });
  const cv::Mat1f expected = local_median(mean);
  cv::Mat1f excess;
  cv::absdiff(mean, expected, excess);
  const cv::Mat1f usual_excess = local_median(excess);
  const cv::Mat1f usual_change = later.get();
  const double floor = rules.logarithm ? 0 : 0.05 * cv::norm(expected, cv::NORM_INF);

  std::vector<Index> bad;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const double tolerance = (rules.logarithm ? 0.05 * expected(y, x) : floor) + 8 * usual_excess(y, x);
      const bool stuck = change(y, x) == 0 && usual_change(y, x) > 0 && excess(y, x) > tolerance / 4;
      if (excess(y, x) > tolerance || stuck) {
        bad.push_back(Index{rules.first_row + y} * rules.pitch + rules.first_column + x);
      }
    }
  }
  return bad;
}

}  // namespace tomonest
