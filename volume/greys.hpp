#pragma once

#include <cstdint>
#include <vector>

namespace tomonest {

/// The values that are drawn black and white.
struct GreyRange {
  double low = 0;
  double high = 1;

  /// From 0 for black to 255 for white. `value` is finite.
  std::uint8_t grey_of(double value) const;
};

/// From `least` to `greatest`, or about `least` if those span nothing.
GreyRange spanning(double least, double greatest);

/// All but the darkest and the brightest 0.5%, so that a few hot voxels do not dim the rest.
GreyRange robust_range(std::vector<float> values);

}  // namespace tomonest
