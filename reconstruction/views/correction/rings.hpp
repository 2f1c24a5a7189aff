#pragma once

#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

/// The part of a row's profile that is at most `width` pixels wide.
std::vector<float> stripes_of(const std::vector<float>& profile, Index width);

/// The stripes in the mean of all views, as a binned image. Only `rows` are read and filled; rows are independent.
/// `width` counts unbinned pixels.
std::vector<float> find_stripes(const ProjectionSource& source, PixelRules rules, Range rows, Index width,
                                const Observer& observer);

}  // namespace tomonest
