#pragma once

#include "reconstruction/estimation/motion/binned_scan.hpp"
#include "reconstruction/estimation/motion/joint_fit.hpp"

namespace tomonest::motion {

/// Departures are small, and of the size that they have so far in `fit`.
Prior near_rest(const BinnedScan& scan, const JointFit& fit);

/// Improves the fit under that prior until it stands still, or for so many rounds.
void settle(const BinnedScan& scan, JointFit& fit, Freedoms free, int rounds);

}  // namespace tomonest::motion
