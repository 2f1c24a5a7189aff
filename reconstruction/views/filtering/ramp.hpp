#pragma once

#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/numerics.hpp"
#include "reconstruction/core/settings.hpp"

namespace tomonest {

/// What shapes the ramp.
struct RampWindow {
  Filter filter = Filter::ramp;
  double cutoff = 1;
  /// It also takes the mean over so many pixels.
  double averaged = 1;
};

/// The filter at each of `length` DFT frequencies, in pixel units, divided by `length` for the inverse transform.
/// It is real and even, so one complex transform filters two rows.
std::vector<float> filter_response(const RampWindow& shape, Index length);

/// The same in pairs of a real and an imaginary part, for rows that hold the difference from each pixel to the next:
/// Hilbert's filter, moved back by half a pixel, and freed of the difference's blur.
std::vector<float> hilbert_response(const RampWindow& shape, Index length);

}  // namespace tomonest
