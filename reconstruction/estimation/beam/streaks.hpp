#pragma once

#include <optional>

#include "reconstruction/estimation/beam/miniature.hpp"

namespace tomonest::beam {

/// As a share of the sample's level. Weaker ones are not worth a cure.
inline constexpr double kLeastStreaks = 0.02;

struct Streaks {
  /// The miniature's pixels, with the rays through the metal replaced.
  std::vector<float> bridged;
  /// They follow a pattern that the metal's hardening would leave, and the views' inconsistency confirms it.
  bool is_proven = false;
  /// The RMS of all of them, fine ones too, as a share of the sample's level.
  double size = 0;
  /// Of the sum of the line integrals, the share that is made up.
  double bridged_share = 0;
};

/// Nothing if no voxel reaches the threshold, or the sample is mostly metal. The proof is sought at the heights.
std::optional<Streaks> measure_streaks(const Miniature& miniature, double threshold,
                                       const std::vector<double>& heights_mm, const Observer& observer);

}  // namespace tomonest::beam
