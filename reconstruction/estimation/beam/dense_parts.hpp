#pragma once

#include <optional>

#include "reconstruction/estimation/beam/miniature.hpp"

namespace tomonest::beam {

/// In 1/mm.
struct DenseParts {
  /// Of the main material, and of the densest.
  double level = 0, top = 0;
  Vec3 densest_mm;
  /// A few, which are spread over the dense voxels.
  std::vector<double> heights_mm;
  /// 1 in the voxels that reach the threshold.
  std::shared_ptr<const PriorVolume> shape;

  /// Well above the main material, and low enough to take in the metal's blurred edge.
  double threshold() const;
};

/// Nothing unless something is several times as dense as the main material. `polynomial` is that of `beam_hardening`.
std::optional<DenseParts> find_dense_parts(const Miniature& miniature, const std::vector<double>& polynomial,
                                           const Observer& observer);

/// How many times as dense the densest part is in the scan itself, because it is thinner than the miniature's voxels.
double dilution_of(const DenseParts& parts, const Miniature& miniature, const PreparedScan& scan,
                   const Observer& observer);

/// Whether the views are inconsistent in the way that the parts' hardening makes them. A sample's own details may look
/// like streaks, but they leave the views consistent.
bool harden_the_beam(const DenseParts& parts, const Miniature& miniature, const Observer& observer);

}  // namespace tomonest::beam
