#pragma once

#include "reconstruction/geometry/helix.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/views/correction/corrections.hpp"
#include "reconstruction/views/filtering/redundancy.hpp"

namespace tomonest {

/// The scan as it is after the crop and the binning.
Scan binned_scan(const Scan& scan, const Corrections& corrections);

/// What a scan's views see.
struct FieldOfView {
  /// Binned, and flattened if its detector is curved.
  Scan scan;
  Orbit orbit;
  RedundancyWeights redundancy;
  std::optional<Helix> helix;
  /// The wanted one, with what that leaves open filled in.
  Grid grid;

  bool is_helical_cone() const { return helix && scan.beam == Beam::cone; }
  double views_in_turn() const;
  /// Across the field: voxels, or pixels if those are fewer.
  double samples_across() const;
  /// Filtered back-projection needs about 1.5 views for each of those. With a sixth of that, streaks hide all but the
  /// strongest detail.
  bool has_too_few_views() const { return views_in_turn() < 0.25 * samples_across(); }
  Index bytes() const;
};

// These three read no pixel. A fault of the orbit that the whole detector does not have is blamed on the crop.
FieldOfView field_of_view(const Scan& scan, const Corrections& corrections, const GridRequest& wanted,
                          Redundancy redundancy, const Observer& observer = {});
/// A grid that is stated in full needs no orbit.
Grid resolve_grid(const Scan& scan, const Corrections& corrections, const GridRequest& wanted, Redundancy redundancy);
/// Whether the views follow a circle or a helix, with the axis inside the crop.
bool has_orbit(const Scan& scan, const Corrections& corrections);
/// Throws an InputError unless the views follow a circle, or a helix that leaves no gaps anywhere in the field.
void require_orbit(const Scan& scan, const Corrections& corrections, Redundancy redundancy);

/// The settings' own, unless a solver has its own meaning for `auto` in this scan.
Redundancy redundancy_for(const Scan& scan, const Corrections& corrections, const Settings& settings);

/// Where the field's voxels meet the views of `sampled`, with every view's weight 1.
SystemGeometry system_in(const FieldOfView& field, const Scan& sampled, bool masked);

/// The voxels of any grid that lie within the field's cylinder.
VoxelMask field_mask(const FieldOfView& field, const Grid& grid);

/// Throws an InputError if no view sees the volume. It names the key that most likely took it out of sight.
void require_seen(const SystemGeometry& geometry, const GridRequest& wanted, const Corrections& corrections);

}  // namespace tomonest
