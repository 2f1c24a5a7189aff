#pragma once

#include <optional>

#include "reconstruction/views/filtering/truncation.hpp"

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

/// For a scan that follows an orbit. `wanted_system` holds the wanted volume, `masked` or not. The `tails` tell how far
/// the object overfills the detector. A solver that `fills_gaps` between rays can take finer voxels.
Domain domain_for(const FieldOfView& field, const SystemGeometry& wanted_system, bool masked, const Tails& tails,
                  bool fills_gaps);

}  // namespace tomonest
