#pragma once

#include <optional>

#include "reconstruction/estimation/beam/miniature.hpp"

namespace tomonest::beam {

/// In 1/mm.
struct DenseParts {
  /// Of the main material, and of the densest.
  double level = 0, top = 0;
  Vec3 densest_mm;

  /// Well above the main material, and low enough to take in the metal's blurred edge.
  double threshold() const;
};

/// Nothing unless something is several times as dense as the main material. `polynomial` is that of `beam_hardening`.
std::optional<DenseParts> find_dense_parts(const Miniature& miniature, const std::vector<double>& polynomial,
                                           const Observer& observer);

/// How many times as dense the densest part is in the scan itself, because it is thinner than the miniature's voxels.
double dilution_of(const DenseParts& parts, const Miniature& miniature, const PreparedScan& scan,
                   const FieldOfView& field, const Observer& observer);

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

/// Nothing if no voxel reaches the threshold, or the sample is mostly metal.
std::optional<Streaks> measure_streaks(const Miniature& miniature, double threshold, const Observer& observer);

}  // namespace tomonest::beam
