#include "reconstruction/methods/solvers/noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "reconstruction/core/series.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/device/operations.hpp"

namespace tomonest {
namespace {

/// Of the rays' RMS. Even with no noise, voxels cannot fit the rays better than about this.
constexpr double kModelError = 0.003;
/// A ray counts as through the object from this share of the longest ones.
constexpr float kThroughObject = 0.1F;
/// A normal distribution's deviation over the median of its sizes.
constexpr double kDeviationPerMedian = 1.4826;
/// The distances, in pixels, at which second differences are compared.
constexpr std::array<Index, 3> kLags{1, 2, 4};
/// What is smoother than this is the sample's own texture. A Gaussian blur of 1.6 pixels gives it.
constexpr double kMostCorrelation = 0.91;
/// A sample's edges raise the second differences at the longest lag up to so many times.
constexpr double kEdgeAllowance = 2.5;
/// With fewer rays of air, those through the object must show the blur.
constexpr std::size_t kFewestRaysOfAir = 1000;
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
    for (Index lag = 1; lag <= 2 * kLags.back(); ++lag) sum += 2 * std::pow(correlation, lag * lag);
    return sum;
  }
};

float bend_at(const float* ray, Index lag) { return ray[-lag] - 2 * ray[0] + ray[lag]; }

/// The blur under which second differences grow from the first lag to the second as those of `rays` do. A sample's
/// shape makes them grow on at the third, and is no blur.
Blur blur_of(const std::vector<float>& rays, Index columns, float least) {
  const Index reach = kLags.back();
  std::array<std::vector<float>, kLags.size()> in_air;
  std::array<std::vector<float>, kLags.size()> in_all;
  for (Index i = 0; i < std::ssize(rays); ++i) {
    if (i % columns < reach || i % columns >= columns - reach) continue;
    const float level =
        std::accumulate(&rays[i - reach], &rays[i + reach] + 1, 0.0F) / static_cast<float>(2 * reach + 1);
    for (std::size_t k = 0; !std::isnan(level) && k < kLags.size(); ++k) {
      in_all[k].push_back(std::abs(bend_at(&rays[i], kLags[k])));
      if (std::max({std::abs(level), std::abs(rays[i - reach]), std::abs(rays[i + reach])}) < least)
        in_air[k].push_back(in_all[k].back());
    }
  }
  const auto& bends = in_air[0].size() >= kFewestRaysOfAir ? in_air : in_all;
  const auto variance = [&](int k) { return std::pow(double{quantile(bends[k], 0.5)}, 2); };
  const std::array measured{variance(0), variance(1), variance(2)};
  constexpr double kStep = 0.002;
  Blur blur;
  while (blur.correlation < kMostCorrelation &&
         blur.bend_variance(2) * measured[0] < blur.bend_variance(1) * measured[1])
    blur.correlation += kStep;
  const bool levels_off = measured[2] * blur.bend_variance(2) < kEdgeAllowance * measured[1] * blur.bend_variance(4);
  return blur.correlation < kMostCorrelation && levels_off ? blur : Blur{};
}

/// The RMS of the second differences that noise makes, over that of the rays.
double share_of_bends(const std::vector<float>& rays, Index columns, float trusted) {
  double bends = 0;
  double squares = 0;
  const Index stretches = ceil_div(columns, kStretch);
  for (Index i = 0; i < std::ssize(rays) / columns * stretches; ++i) {
    const Range part = share_of({1, columns - 1}, i % stretches, stretches).shifted(i / stretches * columns);
    std::vector<float> sizes;
    for (Index at = part.begin; at < part.end; ++at) {
      const float weight = weight_of(rays[at], trusted);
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

RayNoise noise_of(const std::vector<float>& rays, Index columns, Index rows, float trusted) {
  const float least = least_through_object(rays);
  std::vector<float> sizes;
  double squares = 0;
  double total_weight = 0;
  for (Index i = 0; i < std::ssize(rays); ++i) {
    if (i % columns == 0 || i % columns == columns - 1) continue;
    const float bend = bend_at(&rays[i], 1);
    if (std::isnan(bend) || !(std::abs(rays[i]) > least)) continue;
    const float weight = weight_of(rays[i], trusted);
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
          .residual = per_bend * share_of_bends(rays, columns, trusted)};
}

}  // namespace tomonest
