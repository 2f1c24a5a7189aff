#pragma once

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// What a job measured of itself. Its steps overlap, so their seconds can add up to more than the job's.
struct Tally {
  double read_seconds = 0;
  double filter_seconds = 0;
  /// With the packing of textures.
  double backproject_seconds = 0;
  double write_seconds = 0;
  /// Counted on the device.
  Index child_grids = 0;
  Index repaired_pixels = 0;

  Tally& operator+=(const Tally& other) {
    read_seconds += other.read_seconds;
    filter_seconds += other.filter_seconds;
    backproject_seconds += other.backproject_seconds;
    write_seconds += other.write_seconds;
    child_grids += other.child_grids;
    repaired_pixels += other.repaired_pixels;
    return *this;
  }
};

}  // namespace tomonest
