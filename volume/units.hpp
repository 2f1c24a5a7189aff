#pragma once

#include "volume/distribution.hpp"

namespace tomonest {

/// For a volume whose file names no unit. Its least value is that of air, or of a scanner's padding below air.
inline bool looks_like_hounsfield(const Summary& values) { return values.range.low < -500 && values.range.low > -4100; }

}  // namespace tomonest
