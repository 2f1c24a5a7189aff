#pragma once

#include <limits>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// The least and the greatest of some values.
struct VoxelRange {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();

  TOMONEST_HOST_DEVICE void add(float value) { merge({value, value}); }
  TOMONEST_HOST_DEVICE void merge(VoxelRange other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
  }
};

/// On all threads.
VoxelRange range_of(const float* voxels, Index count);

}  // namespace tomonest
