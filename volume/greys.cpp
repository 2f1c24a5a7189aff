#include "volume/greys.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/core/series.hpp"

namespace tomonest {

std::uint8_t GreyRange::grey_of(double value) const {
  return static_cast<std::uint8_t>(std::nearbyint(255 * std::clamp((value - low) / (high - low), 0.0, 1.0)));
}

GreyRange spanning(double least, double greatest) {
  if (greatest > least) return {least, greatest};
  if (!std::isfinite(least)) return {};
  const double half = least == 0 ? 1 : std::abs(least);
  return {least - half, least + half};
}

GreyRange robust_range(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  constexpr double kTail = 0.005;
  const GreyRange range{quantile(values, kTail), quantile(values, 1 - kTail)};
  return range.high > range.low ? range : spanning(quantile(values, 0), quantile(values, 1));
}

}  // namespace tomonest
