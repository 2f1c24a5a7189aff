#include "io/volume/greys.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/correction/host_pass.hpp"

namespace tomonest::io {

std::uint8_t GreyRange::grey_of(double value) const {
  return static_cast<std::uint8_t>(std::nearbyint(255 * std::clamp((value - low) / (high - low), 0.0, 1.0)));
}

GreyRange robust_range(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  for (const double tail : {0.005, 0.0}) {
    const GreyRange range{quantile(values, tail), quantile(values, 1 - tail)};
    if (range.high > range.low) return range;
  }
  const double half = values[0] == 0 ? 1 : std::abs(values[0]);
  return {values[0] - half, values[0] + half};
}

}  // namespace tomonest::io
