#pragma once

#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/pipeline/request.hpp"

namespace tomonest {

/// The scan as it is after the request's crop and binning.
Scan binned_scan(const Request& request);

/// The orbit of that scan. A fault that the whole detector does not have is blamed on the crop.
Orbit binned_orbit(const Request& request, const Scan& binned);

/// Fills in what `wanted` leaves open.
Grid grid_for(const GridRequest& wanted, const Orbit& orbit, double field_radius_mm);

}  // namespace tomonest
