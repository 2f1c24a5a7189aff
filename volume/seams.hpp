#pragma once

#include <functional>
#include <memory>

#include "io/image/image.hpp"
#include "volume/registration.hpp"

namespace tomonest {

/// One volume of a stack.
struct StackedPart {
  fs::path path;
  io::ImageInfo info;
  /// There may be more parts than files can be open, so it is not held.
  std::function<std::shared_ptr<const io::Image>()> image;
  /// The value of air.
  float air = 0;
  /// Of its first voxel, in voxels.
  Vec3 place;

  double top() const { return place.z + static_cast<double>(info.size[2] - 1); }
  /// In whole voxels, at the nearest place.
  Box box() const;
  /// Its values at the voxels of `wanted`, which lies within `box`.
  VoxelBlock at(const Box& wanted) const;
};

/// With fewer slices in common, two parts cannot be compared.
inline constexpr double kFewestSharedSlices = 6;

/// What must be added to the upper part's place, in voxels. It compares a binned sample of the overlap.
Registration compare_parts(const StackedPart& lower, const StackedPart& upper);

}  // namespace tomonest
