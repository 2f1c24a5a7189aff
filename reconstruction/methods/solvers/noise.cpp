#include "reconstruction/methods/solvers/noise.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "reconstruction/core/series.hpp"
#include "reconstruction/core/tiling.hpp"

namespace tomonest {
namespace {

/// Of the rays' RMS. Even with no noise, voxels cannot fit the rays better than about this.
constexpr double kModelError = 0.003;
/// A ray counts as through the object from this share of the longest ones.
constexpr float kThroughObject = 0.1F;
/// A normal distribution's deviation over the median of its sizes.
constexpr double kDeviationPerMedian = 1.4826;
/// In pixels: how far rays of air keep from the object, and from how many pixels away a blur reaches.
constexpr Index kClearance = 4;
constexpr Index kBlurReach = 8;
/// What is smoother than this is the sample's own texture. A Gaussian blur of 1.6 pixels gives it.
constexpr double kMostCorrelation = 0.91;
/// With fewer rays of air, those through the object must show the blur.
constexpr std::size_t kFewestRaysOfAir = 300;
/// The pixels of a row over which the noise is taken to be the same.
constexpr Index kStretch = 32;

/// White noise behind a scintillator that blurs like a Gaussian. Pixels that are n apart have the correlation
/// `correlation`^(n^2).
struct Blur {
  double correlation = 0;

  /// Of a second difference, over that of a pixel.
  double bend_variance(Index lag) const {
    const double at_lag = std::pow(correlation, lag * lag);
    return 6 - 8 * at_lag + 2 * std::pow(at_lag, 4);
  }
  /// By how much it has lowered a pixel's variance, along one direction.
  double loss() const {
    double sum = 1;
    for (Index lag = 1; lag <= kBlurReach; ++lag) sum += 2 * std::pow(correlation, lag * lag);
    return sum;
  }
};

float bend_at(const float* ray, Index lag) { return ray[-lag] - 2 * ray[0] + ray[lag]; }

/// The usual square of the second differences at some rays.
double squared_bend(const std::vector<const float*>& rays, Index lag) {
  return std::pow(median(series_of({0, std::ssize(rays)}, [&](Index i) { return std::abs(bend_at(rays[i], lag)); })),
                  2);
}

/// The blur under which second differences grow from a lag of 1 to one of 2 as they do at these rays.
Blur blur_at(const std::vector<const float*>& rays) {
  constexpr double kStep = 0.002;
  const double near = squared_bend(rays, 1);
  const double far = squared_bend(rays, 2);
  Blur blur;
  while (blur.correlation < kMostCorrelation && blur.bend_variance(2) * near < blur.bend_variance(1) * far)
    blur.correlation += kStep;
  return blur.correlation < kMostCorrelation ? blur : Blur{};
}

Blur blur_of(const std::vector<float>& rays, Index columns, float least) {
  std::vector<const float*> in_air;
  std::vector<const float*> inside;
  for (Index i = 0; i < std::ssize(rays); ++i) {
    const Index column = i % columns;
    const Range near = (Range{column - kClearance, column + kClearance + 1} & Range{0, columns}).shifted(i - column);
    const std::span window(&rays[near.begin], near.size());
    if (column < 2 || column + 2 >= columns || std::ranges::any_of(window, [](float ray) { return std::isnan(ray); }))
      continue;
    if (std::ranges::all_of(window, [&](float ray) { return std::abs(ray) < 2 * least; })) in_air.push_back(&rays[i]);
    if (near.size() > 2 * kClearance) inside.push_back(&rays[i]);
  }
  if (in_air.size() >= kFewestRaysOfAir) return blur_at(in_air);
  // Those of noise level off at longer lags, and those of a sample's shape grow on.
  const Blur blur = blur_at(inside);
  const double growth = squared_bend(inside, kClearance) / squared_bend(inside, 2);
  return growth < 1.25 * blur.bend_variance(kClearance) / blur.bend_variance(2) ? blur : Blur{};
}

/// The RMS of the second differences that noise makes, over that of the rays.
double share_of_bends(const std::vector<float>& rays, const std::vector<float>& weights, Index columns) {
  double bends = 0;
  double squares = 0;
  const Index stretches = ceil_div(columns, kStretch);
  for (Index i = 0; i < std::ssize(rays) / columns * stretches; ++i) {
    const Range part = share_of({1, columns - 1}, i % stretches, stretches).shifted(i / stretches * columns);
    std::vector<float> sizes;
    for (Index at = part.begin; at < part.end; ++at) {
      const float weight = weights[at];
      if (std::isnan(bend_at(&rays[at], 1))) continue;
      sizes.push_back(std::sqrt(weight) * std::abs(bend_at(&rays[at], 1)));
      squares += static_cast<double>(weight) * rays[at] * rays[at];
    }
    bends += static_cast<double>(sizes.size()) * std::pow(kDeviationPerMedian * quantile(sizes, 0.5), 2);
  }
  return squares > 0 ? std::sqrt(bends / squares) : 0;
}

}  // namespace

float least_through_object(const std::vector<float>& rays) {
  std::vector<float> sizes;
  for (const float ray : rays) {
    if (!std::isnan(ray)) sizes.push_back(std::abs(ray));
  }
  return kThroughObject * quantile(sizes, 0.999);
}

RayNoise noise_of(const std::vector<float>& rays, const std::vector<float>& weights, Index columns, Index rows) {
  const float least = least_through_object(rays);
  std::vector<float> sizes;
  double squares = 0;
  double total_weight = 0;
  for (Index i = 0; i < std::ssize(rays); ++i) {
    if (i % columns == 0 || i % columns == columns - 1) continue;
    const float bend = bend_at(&rays[i], 1);
    if (std::isnan(bend) || !(std::abs(rays[i]) > least) || weights[i] == 0) continue;
    const float weight = weights[i];
    sizes.push_back(std::sqrt(weight) * std::abs(bend));
    squares += static_cast<double>(weight) * rays[i] * rays[i];
    total_weight += weight;
  }
  if (sizes.empty()) return {};
  const Blur blur = blur_of(rays, columns, least);
  const double per_bend = 1 / std::sqrt(blur.bend_variance(1));
  const double unblurred = rows > 1 ? blur.loss() : std::sqrt(blur.loss());
  const auto count = static_cast<double>(sizes.size());
  return {.sigma = std::hypot(unblurred * per_bend * kDeviationPerMedian * quantile(sizes, 0.5),
                              kModelError * std::sqrt(squares / count)),
          .mean_weight = total_weight / count,
          .residual = per_bend * share_of_bends(rays, weights, columns)};
}

}  // namespace tomonest
