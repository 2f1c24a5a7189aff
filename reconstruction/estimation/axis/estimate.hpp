#pragma once

#include <vector>

#include "reconstruction/estimation/axis/alignment.hpp"
#include "reconstruction/estimation/axis/search.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

/// A confidence is the chance of being within these: errors that double no edge visibly.
inline constexpr double kSureAxisPixels = 0.25;
inline constexpr double kSureRollDeg = 0.1;

inline double chance_within(double tolerance, double error) {
  return std::erf(tolerance / (std::numbers::sqrt2 * error));
}

/// An Alignment, with what tells whether it may overrule the geometry.
struct AxisEstimate : Alignment {
  /// The place that agrees best may not be the axis at all.
  bool is_suspect = false;
  /// It was chosen by what moves with the turn, which no fixed pattern and no symmetry can imitate.
  bool is_by_motion = false;
  /// The chance that noise alone would agree as well somewhere.
  double chance_of_fluke = 1;
  /// How well opposite rays agree there, and how much better that is than under the geometry as it was given.
  double correlation = 0;
  double gain = 0;
  /// The correlation of what moves, and that of the whole picture.
  double correlation_of_motion = 0;
  double correlation_of_all = 0;
  /// In pixels: the width of the samples that the correlations and the gain were measured on.
  double gain_step = INFINITY;
  /// In pixels: how far the extrapolation of an arc's ends may mislead, beyond the error.
  double bias = 0;
  /// Of a whole turn on a circle, about the given axis.
  double given_imbalance = 0;

  bool is_trusted() const { return axis_found && !is_suspect; }
};

/// Finds the axis from rays that were measured twice, from opposite sides.
class AxisFinder {
 public:
  /// It reads its sample of the views. The references must outlive it.
  AxisFinder(const PreparedScan& scan, const CircularGeometry& geometry, AxisSampling sampling,
             const Observer& observer);

  AxisEstimate find(Unknowns unknowns) const;
  /// Fits the column of a found axis anew, under the roll that was given.
  double column_without_roll(const AxisEstimate& found) const;
  /// The views at their smallest.
  const Sinogram& coarsest() const { return levels_.back(); }

 private:
  AxisEstimate find_by_mean(Unknowns unknowns) const;
  bool is_tilted() const;
  /// `by_rays` is of the finest level. The mean of the turn may do better.
  Fit surest_fit(Fit by_rays, Unknowns free) const;

  const PreparedScan& scan_;
  AlignmentTask task_;
  AxisGuess given_;
  /// The finest first.
  std::vector<Sinogram> levels_;
};

}  // namespace tomonest
