#pragma once

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// The least even length, from `least` up, that FFT libraries are fast at.
Index fft_length(Index least);

}  // namespace tomonest
