#pragma once

#include <optional>
#include <vector>

#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/helix_weights.hpp"
#include "reconstruction/geometry/scan.hpp"

namespace tomonest {

/// A linear function of a voxel's index, counted from the grid's centre.
struct VoxelPlane {
  Vec3 slope;
  double at_center = 0;

  double at(Vec3 voxel) const { return dot(slope, voxel) + at_center; }
};

/// A voxel meets the detector at (column, row) / depth. Depth is 1 on the rotation axis.
struct DetectorFromVoxel {
  VoxelPlane column, row, depth;
  double weight = 1;

  /// How far a step of one voxel along each axis moves its image, at the grid's centre. `plane` is `column` or `row`.
  Vec3 pixels_per_voxel(const VoxelPlane& plane) const {
    return (plane.slope - plane.at_center / depth.at_center * depth.slope) / depth.at_center;
  }
};

/// The mask in voxel indices. Host and device evaluate it alike, without contraction.
struct VoxelMask {
  float center_x = 0, center_y = 0;
  /// Radii per voxel. 0 keeps every voxel.
  float scale_x = 0, scale_y = 0;

  /// True if a voxel column of the rectangle may lie inside; exact for a single column.
  TOMONEST_HOST_DEVICE bool touches(Range x, Range y) const {
    const float dx = (fminf(fmaxf(center_x, float(x.begin)), float(x.end - 1)) - center_x) * scale_x;
    const float dy = (fminf(fmaxf(center_y, float(y.begin)), float(y.end - 1)) - center_y) * scale_y;
    return fmaf(dx, dx, dy * dy) <= 1;
  }
  TOMONEST_HOST_DEVICE bool contains(Index x, Index y) const {
    const float dx = (float(int(x)) - center_x) * scale_x;
    const float dy = (float(int(y)) - center_y) * scale_y;
    return fmaf(dx, dx, dy * dy) <= 1;
  }
  /// The part of a run along x that lies inside.
  Range within(Range run, Index y) const {
    while (!run.empty() && !contains(run.begin, y)) ++run.begin;
    while (!run.empty() && !contains(run.end - 1, y)) --run.end;
    return run;
  }
};

/// All that back-projection needs to know: where each voxel meets each view, and with what weight.
struct SystemGeometry {
  Grid grid;
  /// A point of the rotation axis, in voxels from the centre.
  Vec3 axis;
  /// The size of the views that are sampled.
  Index columns = 0;
  Index rows = 0;
  std::vector<DetectorFromVoxel> views;
  /// The pixels that each of their values is the mean of, for voxels that are coarser than those.
  struct {
    double columns = 1, rows = 1;
  } averaged;
  /// Divide each sample by its depth squared, as FDK does.
  bool distance_weighted = false;
  VoxelMask mask;
  /// For each slice: the share of the mask's radius within which every view has it between its first and its last row.
  /// The rest would be dimmed, so it is masked too. Empty if all slices are seen whole.
  std::vector<float> seen_shares;
  /// A convex polygon around the unmasked part of a slice, in voxels from the centre. Empty if all is masked.
  std::vector<Vec3> outline;
  /// On a helix, each sample is multiplied by its voxel's own weight, and `distance_weighted` divides by the depth
  /// once. No voxel's depth changes along z there.
  HelixWeights helix;
  std::vector<HelixView> helix_views;

  bool is_seen_whole(Index slice) const { return seen_shares.empty() || seen_shares[slice] == 1; }
  VoxelMask mask_of(Index slice) const;
  bool is_helical() const { return !helix_views.empty(); }

  Index view_count() const { return static_cast<Index>(views.size()); }
};

/// Plain back-projection, every weight 1. Throws an InputError if an unmasked voxel reaches a source.
/// `axis` is the point of a slice whose depth is 1.
SystemGeometry make_system_geometry(const Scan& scan, const Grid& grid, Vec3 axis = {},
                                    std::optional<double> mask_radius_mm = std::nullopt);

/// Sets the `seen_shares` of a masked geometry whose views do not rise.
void mask_unseen_rims(SystemGeometry& geometry);

}  // namespace tomonest
