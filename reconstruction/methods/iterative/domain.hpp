#pragma once

#include <optional>

#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/operators/fdk_setup.hpp"

namespace tomonest {

/// What a solver works on. A ray that it uses can only be fitted if all that the ray crosses is in the grid, so the
/// grid is larger than the volume that the user wants.
struct Domain {
  /// The binned scan, cut to `rows`.
  Scan scan;
  Range rows;
  Grid grid;
  /// Voxels farther than this from the axis stay zero. Absent if the scan is no circle.
  std::optional<double> radius_mm;
  Vec3 axis;
  /// The grid's slices that the wanted volume is made from.
  Range wanted_slices;
  /// Voxels are so much smaller than pixels that some may lie between all rays.
  bool has_gaps = false;
};

/// `analytic` is set up for the wanted volume. With no orbit, the domain is that volume and the whole detector.
Domain domain_for(const Scan& binned, const std::optional<Orbit>& orbit, const FdkSetup& analytic);

}  // namespace tomonest
