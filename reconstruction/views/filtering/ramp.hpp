#pragma once

#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/numerics.hpp"
#include "reconstruction/core/settings.hpp"

namespace tomonest {

/// The filter at each of `length` DFT frequencies, in pixel units, divided by `length` for the inverse transform.
/// It is real and even, so one complex transform filters two rows.
std::vector<float> filter_response(Filter filter, double cutoff, Index length);

/// The same in pairs of a real and an imaginary part, for rows that hold the difference from each pixel to the next:
/// Hilbert's filter, moved back by half a pixel, and freed of the difference's blur.
std::vector<float> hilbert_response(Filter filter, double cutoff, Index length);

}  // namespace tomonest
