#pragma once

#include <cmath>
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

  /// A masked voxel is exactly air, as far as the stored type allows.
  bool is_masked(float value) const {
    return std::abs(value - air) <= (is_integer(info.type) ? std::abs(info.scale.slope) / 2 : 0);
  }
  double top() const { return place.z + static_cast<double>(info.size[2] - 1); }
  /// In whole voxels, at the nearest place.
  Box box() const;
  /// Its values at the voxels of `wanted`, which lies within `box`. Those that a masked voxel has a share in are
  /// NaN.
  VoxelBlock at(const Box& wanted) const;
};

/// With fewer slices in common, two parts cannot be compared.
inline constexpr double kFewestSharedSlices = 6;

/// What must be added to the upper part's place, in voxels. It compares a binned sample of the overlap.
Registration compare_parts(const StackedPart& lower, const StackedPart& upper);

}  // namespace tomonest
