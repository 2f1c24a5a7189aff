#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/geometry/vec3.hpp"

// How one view's rays cross one slab of an UprightPair's volume.
namespace tomonest::motion {

/// The rays of one view, where they cross an upright plane through a grid's centre. Lengths are in voxels from that
/// centre, and the rays lie one voxel apart there.
struct UprightRays {
  /// The plane's normal, away from the source. Depth is measured along it.
  Vec3 along;
  /// Where the first ray crosses the plane: across it, and up.
  double first_across = 0, first_up = 0;
  /// 1 over the source's depth before the plane, or 0 in parallel beam.
  double divergence = 0;
  /// For each voxel of depth, how far the ray through the centre moves across and up.
  double middle_across = 0, middle_up = 0;

  Vec3 across() const { return {along.y, -along.x, 0}; }
  double slope_across(double across) const { return middle_across + divergence * across; }
  double slope_up(double up) const { return middle_up + divergence * up; }
};

/// A few slices of a square grid. The voxels that stand above one another, a pillar, lie side by side and fill a
/// vector.
struct SlabShape {
  /// Rays are followed only within this.
  double radius = 0;
  int width = 0;
  int slices = 0;
  /// Of its first slice, above the grid's centre.
  double height = 0;
};

/// Planes of one depth, between which each voxel is shared out. In each, a view's rows meet the slab's slices evenly.
struct Levels {
  Levels(const SlabShape& slab, const UprightRays& rays, int row_count);

  /// Where a row lies between two slices. They are counted from the one before the slab.
  struct Tap {
    int below;
    float share;
  };
  struct Level {
    int first_row = 0;
    Range taps;
  };

  double depth_of(Index level) const { return static_cast<double>(level) * spacing - radius; }

  double radius = 0, spacing = 0;
  std::vector<Level> all;
  std::vector<Tap> taps;
  /// The levels in which some row meets the slab, and the rows that do.
  Range used, rows;
};

/// The way of one column's rays through a slab, from one plane of voxels to the next.
struct Fan {
  int steps = 0;
  /// In floats: the first plane's start, the next plane, and the next pillar within a plane.
  Index start = 0, plane_stride = 0, pillar_stride = 0;
  /// The place within the plane, and the depth in levels.
  float place = 0, place_step = 0, level = 0, level_step = 0;
  /// The depth of one step.
  float weight = 0;
};

Fan fan_of(const SlabShape& slab, const UprightRays& rays, int column, const Levels& levels);

// These are compiled for each instruction set. A slab has as many slices as a vector has lanes.
int slab_slices();
/// Adds the slab's sums to `image`, and to `depths` those of each voxel times its depth.
void project_slab(const SlabShape& slab, const float* voxels, const UprightRays& rays, cv::Mat1f& image,
                  cv::Mat1f* depths);
/// The transpose of the first.
void spread_over_slab(const SlabShape& slab, const UprightRays& rays, const cv::Mat1f& image, float* voxels);

}  // namespace tomonest::motion
