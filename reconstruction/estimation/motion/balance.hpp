#pragma once

#include <optional>

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/motion/joint_fit.hpp"

namespace tomonest::motion {

/// What is left of the departures of a parallel scan, by its centres of mass. That of each layer must follow a sine of
/// the angle. Up to a half turn, a volume can take in shifts that change slowly, and this still shows them.
struct Balance {
  /// In pixels: for each view of the fit, where its centre of mass lies across.
  Series shifts;
  double roll_deg = 0;
  double roll_error_deg = INFINITY;
};

/// Nothing for a cone, or unless all views have vacuum on both sides of the same mass.
std::optional<Balance> balance_of(const Setup& setup, const JointFit& fit);

}  // namespace tomonest::motion
