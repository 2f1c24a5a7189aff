#include "reconstruction/projectors/projector.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace tomonest {

float half_float_scale(float peak) {
  // At 2^6, values a million times smaller keep all their bits.
  constexpr int kPeakExponent = 6;
  // Scaled by at most 2^100, the views' weights stay within float32.
  constexpr int kMostExponent = 100;
  if (!(peak > 0 && std::isfinite(peak))) return 1;
  return std::ldexp(1.0F, std::clamp(kPeakExponent - std::ilogb(peak), -kMostExponent, kMostExponent));
}

void Projector::project(const Band& /*band*/, Range /*rows*/, Range /*slices*/, const float* /*voxels*/) {
  throw std::logic_error("this projector was not made from rays, so it cannot project");
}

}  // namespace tomonest
