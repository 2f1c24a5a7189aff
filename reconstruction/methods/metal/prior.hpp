#pragma once

#include "reconstruction/methods/metal/model.hpp"

namespace tomonest {

struct MadePrior {
  PriorVolume volume;
  /// Of the main material, in 1/mm.
  float level = 0;
  /// The voxels that hold matter, and the sum of all before they were sorted into materials.
  Index filled = 0;
  double sum = 0;
};

/// Reconstructs a scan whose metal is bridged, and wipes the streaks from air and from the main material.
MadePrior make_prior(const PreparedScan& bridged, const FieldOfView& whole, const Grid& grid, double threshold,
                     const MetalSearch& search);

}  // namespace tomonest
