#pragma once

#include "reconstruction/estimation/motion/binned_scan.hpp"
#include "reconstruction/estimation/motion/estimate.hpp"
#include "reconstruction/estimation/motion/joint_fit.hpp"

namespace tomonest::motion {

/// In samples: about the most that a fit finds in a sound scan.
inline constexpr double kFaintest = 0.02;

/// The departures that some binned views prove.
struct Proof {
  /// What is not `free` is 0 in it.
  JointFit fit;
  /// The axis and the roll may be free without a proof of their own.
  Freedoms free, proven;
  /// Of each that was put to the test: how much the fit is worse without it.
  std::array<double, kFreedoms> strengths{};
  /// As a share of that under the stated geometry.
  double misfit_left = 1;
  bool ends_jumps = false;
};

/// Nothing if the scan proves no departure.
std::optional<Proof> search(const BinnedScan& scan, const Question& question);

/// Once a fit is known to be better than the stated geometry: keeps those of its departures that are missed when they
/// are gone, and settles what the reprojections leave open.
void review(const BinnedScan& scan, Proof& proof);

}  // namespace tomonest::motion
