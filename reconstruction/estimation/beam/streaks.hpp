#pragma once

#include <optional>

#include "reconstruction/estimation/beam/miniature.hpp"

namespace tomonest::beam {

/// What it does to a miniature to replace the rays through its metal.
struct Streaks {
  /// Its pixels after that.
  std::vector<float> bridged;
  /// The RMS of the change about the metal, as a share of the sample's level.
  double size = 0;
  /// Of the sum of the line integrals, the share that is made up.
  double bridged_share = 0;
};

/// Nothing if no voxel reaches the threshold, or the sample is mostly metal.
std::optional<Streaks> measure_streaks(const Miniature& miniature, double threshold, const Observer& observer);

}  // namespace tomonest::beam
