#include "reconstruction/estimation/motion/correlation.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "reconstruction/core/numerics.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/geometry/pixel_map.hpp"

namespace tomonest::motion {
namespace {

/// The transform of a picture's details, which fade toward its edges. Their squares add up to 1.
cv::Mat1f spectrum_of_details(const cv::Mat1f& picture) {
  constexpr double kBroad = 3;
  constexpr double kFadingShare = 0.1;
  cv::Mat1f details;
  cv::GaussianBlur(picture, details, {}, kBroad, kBroad, cv::BORDER_REPLICATE);
  const auto fade = [](int at, int count) {
    return static_cast<float>(std::min((std::min(at, count - 1 - at) + 0.5) / (kFadingShare * count), 1.0));
  };
  cv::Mat1f padded = cv::Mat1f::zeros(static_cast<int>(fft_length(picture.rows * 3 / 2)),
                                      static_cast<int>(fft_length(picture.cols * 3 / 2)));
  for (int i = 0; i < picture.rows; ++i) {
    for (int j = 0; j < picture.cols; ++j)
      padded(i, j) = fade(i, picture.rows) * fade(j, picture.cols) * (picture(i, j) - details(i, j));
  }
  cv::normalize(padded, padded);
  cv::dft(padded, padded);
  return padded;
}

/// Of the parabola through three values, from the middle one.
double vertex_of(double before, double middle, double after) {
  const double bend = 2 * middle - before - after;
  return bend > 0 ? std::clamp((after - before) / (2 * bend), -0.5, 0.5) : 0;
}

}  // namespace

Match match(const cv::Mat1f& from, const cv::Mat1f& to, bool may_rise) {
  cv::Mat1f products;
  cv::mulSpectrums(spectrum_of_details(to), spectrum_of_details(from), products, 0, true);
  cv::idft(products, products, cv::DFT_REAL_OUTPUT | cv::DFT_SCALE);
  const auto at = [&](int x, int y) {
    return products((x + products.rows) % products.rows, (y + products.cols) % products.cols);
  };
  const int most_rows = may_rise ? from.cols / 2 : 0;
  cv::Point best;
  for (int x = -from.rows / 2; x <= from.rows / 2; ++x) {
    for (int y = -most_rows; y <= most_rows; ++y) {
      if (at(x, y) > at(best.x, best.y)) best = {x, y};
    }
  }
  const auto [x, y] = best;
  return {.shift = {x + vertex_of(at(x - 1, y), at(x, y), at(x + 1, y)),
                    may_rise ? y + vertex_of(at(x, y - 1), at(x, y), at(x, y + 1)) : 0},
          .best = at(x, y),
          .unshifted = at(0, 0)};
}

bool views_leap(const std::vector<BinnedView>& views, bool may_rise) {
  // So many samples share their noise. The best of all shifts of noise lies about 3.5 deviations above 0.
  constexpr double kSamplesAlike = 10;
  constexpr double kDeviations = 6;
  constexpr double kMostUnlikeness = 0.6;
  std::vector<Match> matches(views.size() - 1);
  parallel_for(std::ssize(matches),
               [&](Index i) { matches[i] = match(views[i].values, views[i + 1].values, may_rise); });
  const double by_chance =
      std::tanh(kDeviations * std::sqrt(kSamplesAlike / static_cast<double>(views[0].values.total())));
  const auto leaps = [&](const Match& pair) {
    return pair.best > by_chance && 1 - pair.best < kMostUnlikeness * (1 - pair.unshifted);
  };
  return 2 * std::ranges::count_if(matches, leaps) > std::ssize(matches);
}

Departures follow_neighbours(const Setup& setup, const std::vector<BinnedView>& views, bool may_rise) {
  Departures departures = setup.at_rest();
  std::vector<cv::Point2d> steps(views.size());
  parallel_for(std::ssize(views) - 1, [&](Index i) {
    const Vec3 on_axis{0, 0, setup.stated().height_mm + setup.station(views[i].view).rise_mm};
    const auto stated = [&](const BinnedView& view) {
      const auto [column, row] = PixelMap(setup.detector(), setup.view(view.view, departures)).pixel_of(on_axis);
      return cv::Point2d(column, row);
    };
    const cv::Point2d seen = match(views[i].values, views[i + 1].values, may_rise).shift;
    steps[i + 1] =
        cv::Point2d(seen.x * views[i].pitch[0], seen.y * views[i].pitch[1]) - (stated(views[i + 1]) - stated(views[i]));
  });
  cv::Point2d sum;
  for (std::size_t i = 0; i < views.size(); ++i) {
    sum += steps[i];
    departures.of(kAcross, views[i].view) = sum.x;
    departures.of(kUp, views[i].view) = may_rise ? sum.y : 0;
  }
  return departures;
}

}  // namespace tomonest::motion
