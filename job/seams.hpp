#pragma once

#include <memory>
#include <vector>

#include "io/image/image.hpp"
#include "reconstruction/analysis/registration.hpp"

namespace tomonest {

/// One volume of a stack.
struct StackedPart {
  fs::path path;
  std::shared_ptr<const io::Image> image;
  /// Of its first voxel, in voxels.
  Vec3 place;

  double top() const { return place.z + static_cast<double>(image->info().size[2] - 1); }

  /// Its values at the voxels of `box`.
  VoxelBlock at(const Box& box) const;
};

/// With fewer slices in common, two parts cannot be compared.
inline constexpr double kFewestSharedSlices = 6;

/// What must be added to the upper part's place, in voxels. It compares a binned sample of the overlap.
Registration compare_parts(const StackedPart& lower, const StackedPart& upper);

}  // namespace tomonest
