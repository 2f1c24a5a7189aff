#pragma once

#include "reconstruction/methods/iterative/domain.hpp"

namespace tomonest {

/// A domain in two parts: a column of its voxels around the wanted ones, and all of it with wider voxels and pixels.
/// Neither has taller ones, since an error in one slice would be carried along the rays into the region.
struct Region {
  /// A coarse voxel's width in fine ones, and the same for pixels.
  static constexpr Index kCoarseness = 4;

  Domain fine, coarse;
  /// Where the fine voxels alone count, in each grid. The two share a rim around it.
  Box fine_hollow, coarse_hollow;
};

/// Nothing if the wanted volume is not much narrower than the domain, or if the directions are so few that the detail
/// which coarse voxels lack would draw streaks through it.
std::optional<Region> region_in(const Domain& domain, const Grid& wanted);

}  // namespace tomonest
