// A config's geometry, joined to the files that hold parts of it. `guard` is told of each file.
#pragma once

#include "job/projections.hpp"

namespace tomonest {

/// Of all projections, before `views` chooses among them.
std::vector<double> read_angles(const io::Config& config, const Projections& projections, io::Guard& guard);

/// Of the chosen views. If no pixel size is known, the config's output is made to count in pixels.
CircularGeometry circular_geometry(io::Config& config, const Projections& projections,
                                   const std::vector<double>& all_angles_deg, io::Guard& guard, Findings& doubts,
                                   const Observer& observer);

/// From `vectors` or `rtk`.
Scan listed_scan(const io::Config& config, const Projections& projections, io::Guard& guard, const Observer& observer);

}  // namespace tomonest
