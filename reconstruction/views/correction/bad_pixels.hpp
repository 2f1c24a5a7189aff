#pragma once

#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

/// Pixels that are wrong throughout a sample of views, as offsets in the full detector: those whose mean stands out
/// from their neighbours', and those that stay still while their neighbours change.
std::vector<Index> find_bad_pixels(const ProjectionSource& source, const PixelRules& rules, const Observer& observer);

}  // namespace tomonest
