#include "reconstruction/estimation/beam/consistency.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <utility>

#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::beam {
namespace {

constexpr int kMostOrders = 32;
/// Of each order, so many of the harmonics are taken that no object can have.
constexpr int kHarmonics = 4;
/// What lies beyond the field has the lowest of them too.
constexpr int kFirstIfCut = 6;

/// A column for each of Legendre's polynomials, normalised, over the middle `width` of `samples`.
cv::Mat1f polynomials(int samples, double width, int orders) {
  cv::Mat1f table = cv::Mat1f::zeros(samples, orders);
  for (int i = 0; i < samples; ++i) {
    const double place = (2 * i + 1 - samples) / width;
    double before = 0;
    double value = 1;
    for (int order = 0; order < orders && std::abs(place) < 1; ++order) {
      table(i, order) = static_cast<float>(std::sqrt(2 * order + 1) * value);
      before = std::exchange(value, ((2 * order + 1) * place * value - order * before) / (order + 1));
    }
  }
  return table;
}

/// In samples, about the axis: the rays that meet the sample at some angle, with a margin.
double filled_width(const cv::Mat1f& sinogram, double peak) {
  constexpr double kLeastShare = 0.01;
  constexpr int kMargin = 8;
  cv::Mat1f mean;
  cv::reduce(sinogram, mean, 0, cv::REDUCE_AVG);
  int first = 0;
  while (2 * first < mean.cols && std::max(mean(first), mean(mean.cols - 1 - first)) < kLeastShare * peak / 10) ++first;
  return std::min(mean.cols - 2 * first + 2 * kMargin, mean.cols);
}

/// A moment of order n has only the harmonics n, n - 2, and so on. These are its next higher ones.
cv::Mat1d forbidden_harmonics(const cv::Mat1f& sinogram, const cv::Mat1f& polynomials, bool is_cut) {
  const int first = is_cut ? kFirstIfCut : 1;
  const cv::Mat1f moments(sinogram * polynomials);
  std::vector<double> harmonics;
  for (int i = 0; i < moments.cols * kHarmonics; ++i) {
    const int order = i / kHarmonics;
    const double step = (order + 2 * (i % kHarmonics + first)) * kPi / moments.rows;
    const std::complex turn = std::polar(1.0, step);
    std::complex<double> sum;
    for (int row = 0; row < moments.rows; ++row) sum = sum * turn + double{moments(row, order)};
    harmonics.insert(harmonics.end(), {sum.real(), sum.imag()});
  }
  return cv::Mat1d(harmonics, true);
}

/// What the curve adds, less a multiple of the line integrals that leaves it no slope on average. Their noise and their
/// other faults then do not show in it. Each ray counts as much as it does in the moments.
cv::Mat1f bend_of(const Curve& curve, const Section& section, const cv::Mat1f& polynomials) {
  cv::Mat1f weights;
  cv::reduce(polynomials.mul(polynomials), weights, 1, cv::REDUCE_SUM);
  weights /= cv::sum(weights)[0];
  double slope = curve[0];
  for (int power = 1; power < kPowers; ++power)
    slope += (power + 1) * curve[power] * cv::mean(section.sinograms[power - 1] * weights)[0];
  return mixed(section.sinograms, curve / slope - Curve(1));
}

cv::Mat1f polynomials_for(const cv::Mat1f& values) {
  const double width = filled_width(values, cv::norm(values, cv::NORM_INF));
  return polynomials(values.cols, width,
                     std::min({kMostOrders, values.rows / 2 - 2 * kHarmonics, static_cast<int>(width / 4)}));
}

/// The fit of a pattern's forbidden harmonics to those that are seen.
class PatternFit {
 public:
  void add(const cv::Mat1d& seen, const cv::Mat1d& pattern) {
    products_ += seen.dot(pattern);
    pattern_squares_ += pattern.dot(pattern);
    squares_ += seen.dot(seen);
    count_ = std::max(count_, seen.total());  // the sections of a long sample may all be alike
  }

  Support support() const {
    if (!(pattern_squares_ > 0)) return {};
    const double left = std::max(squares_ - products_ * products_ / pattern_squares_, 0.0);
    return {.share = products_ / pattern_squares_,
            .error = std::sqrt(left / static_cast<double>(count_) / pattern_squares_)};
  }

 private:
  double products_ = 0, pattern_squares_ = 0, squares_ = 0;
  std::size_t count_ = 0;
};

}  // namespace

Support support_for(const Curve& curve, const std::vector<Section>& sections) {
  // Of the bend's moments. A round sample has less, and that comes from the sampling of its edge.
  constexpr double kLeastForbidden = 0.002;
  PatternFit fit;
  for (const Section& section : sections) {
    const cv::Mat1f table = polynomials_for(section.sinograms[0]);
    const cv::Mat1f bend = bend_of(curve, section, table);
    const cv::Mat1d forbidden = forbidden_harmonics(bend, table, section.is_cut);
    if (cv::norm(forbidden) * std::sqrt(2.0 / bend.rows) > kLeastForbidden * cv::norm(bend * table))
      fit.add(forbidden_harmonics(section.sinograms[0], table, section.is_cut), -forbidden);
  }
  return fit.support();
}

Support loss_along(const std::vector<Section>& paths, const std::vector<Section>& sections) {
  PatternFit fit;
  for (std::size_t i = 0; i < std::min(paths.size(), sections.size()); ++i) {
    const cv::Mat1f table = polynomials_for(sections[i].sinograms[0]);
    // The paths are those of an object, so what they have comes from the cone and the sampling. That is excused.
    cv::Mat1d excused;
    cv::normalize(forbidden_harmonics(paths[i].sinograms[0], table, sections[i].is_cut), excused);
    const auto unexcused = [&](const cv::Mat1f& sinogram) {
      const cv::Mat1d harmonics = forbidden_harmonics(sinogram, table, sections[i].is_cut);
      return cv::Mat1d(harmonics - harmonics.dot(excused) * excused);
    };
    fit.add(unexcused(sections[i].sinograms[0]), -unexcused(paths[i].sinograms[1]));
  }
  return fit.support();
}

}  // namespace tomonest::beam
