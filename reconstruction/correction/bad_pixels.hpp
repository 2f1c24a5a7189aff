#pragma once

#include <vector>

#include "reconstruction/correction/pixel.hpp"
#include "reconstruction/data/source.hpp"
#include "reconstruction/observer.hpp"

namespace tomonest {

/// Pixels that are wrong throughout a sample of views, as offsets in the full detector: those whose mean stands out
/// from their neighbours', and those that stay still while their neighbours change.
std::vector<Index> find_bad_pixels(const ProjectionSource& source, const PixelRules& rules, const Observer& observer);

}  // namespace tomonest
