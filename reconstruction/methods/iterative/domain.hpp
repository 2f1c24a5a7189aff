#pragma once

#include <optional>

#include "reconstruction/views/correction/survey.hpp"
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
  /// Some voxels may lie between all rays, because they are far smaller than the pixels, or beside metal.
  bool has_gaps = false;
  /// The views come from all around and lie close together, so the penalty has little to fill in.
  bool has_all_directions = false;
  /// A wide range of directions is missing, which only many steps fill in.
  bool lacks_wedge = false;
};

/// The voxels that are solved for as they are wanted: those that rays meet, those whose gaps a penalty can fill, or
/// all.
enum class FinestVoxels { met, filled, any };

/// For a scan that follows an orbit. `wanted_system` holds the wanted volume, `masked` or not. The `tails` tell how far
/// the object overfills the detector.
Domain domain_for(const FieldOfView& field, const SystemGeometry& wanted_system, bool masked, const Tails& tails,
                  FinestVoxels finest_voxels);

/// For views that follow no orbit. The wanted volume is padded if the survey shows the object beside it.
Domain free_domain(const Scan& scan, const Grid& wanted, const Survey& survey);

// What makes a domain uses these.

/// The most that an object is taken to be wider than the field of view.
inline constexpr double kMostWidening = 2.3;
/// Sets the grid along one axis to the voxels of its own lattice from `low_mm` to `high_mm`.
void span(Grid& grid, int axis, double low_mm, double high_mm);
/// Adds voxels at the high end of x, until the rows hold whole Quads.
void pad_rows(Grid& grid);
/// Sets the grid along z to all that the rays cross within it.
void span_crossed_slices(Domain& domain);
/// The slices of `grid` that `wanted` is made from.
Range slices_around(const Grid& grid, const Grid& wanted);

}  // namespace tomonest
