#pragma once

#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/series.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/correction/pixel.hpp"

// What the views tell of the detector: its white level, its drift, its bad pixels and its rings.
namespace tomonest {

/// The counts of air: the 98th percentile of 8 x 8 means in a sample of views. The means keep noise from raising it.
double estimate_white_level(const ProjectionSource& source, const PixelRegion& region);

/// For each view, the mean transmission of `air`, or its mean line integral.
Series air_levels(const ProjectionSource& source, const PixelRules& rules, const PixelRegion& air,
                  const Observer& observer);

/// Pixels that are wrong throughout a sample of views, as offsets in the full detector: those whose mean stands out
/// from their neighbours', and those that stay still while their neighbours change.
std::vector<Index> find_bad_pixels(const ProjectionSource& source, const PixelRules& rules, const Observer& observer);

/// The same for only those pixels that no sample could imitate: not with a wire, a layer or a tube's wall, and not with
/// a bead on the `axis`.
std::vector<Index> find_stuck_pixels(const ProjectionSource& source, PixelRules rules, AxisLine axis,
                                     const Observer& observer);

/// The part of a row's profile that is at most `width` pixels wide.
std::vector<float> stripes_of(const std::vector<float>& profile, Index width);

/// The stripes in the mean of all views, as a binned image. Only `rows` are read and filled; rows are independent.
/// `width` counts unbinned pixels.
std::vector<float> find_stripes(const ProjectionSource& source, PixelRules rules, Range rows, Index width,
                                const Observer& observer);

}  // namespace tomonest
