#pragma once

#include "reconstruction/estimation/axis/opposite_rays.hpp"
#include "reconstruction/estimation/axis/unknowns.hpp"

namespace tomonest {

/// What every step of an alignment knows.
struct AlignmentTask {
  const CircularGeometry& geometry;
  double central_row = 0;
  const Observer& observer;
};

/// Where opposite rays agree best, to the nearest sample.
struct Candidate {
  AxisGuess guess;
  /// It was chosen by this component and those before it.
  Component basis = Component::fixed_columns;
  /// How far they agree at all other columns, in standard deviations of noise. A sample with few features has less
  /// freedom than noise has. At least 1.
  double usual_sigmas = 1;
  /// The independent guesses that were tried.
  double trials = 1;
  /// Something moves with the turn, and yet meets its mirror image nowhere.
  bool motion_disagrees = false;
  /// The columns over which the agreement stays above half of its peak.
  double peak_width = 0;

  /// The chance that some guess would agree as well as `mismatch` does, without being the axis.
  double chance_of_fluke(const Mismatch& mismatch) const;
  /// The least error that a peak of this width allows. Where noise prevails, it bends a fit's parabola too.
  double least_error(const Mismatch& mismatch) const;
};

/// Under this chance of a fluke, a candidate is beyond doubt.
inline constexpr double kNoFluke = 1e-3;

/// Tries every column, and then every roll. A roll of a few degrees leaves the central bands in agreement.
Candidate search(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess start, Unknowns free);

struct Fit {
  AxisGuess guess;
  /// Standard errors.
  AxisGuess error{INFINITY, INFINITY};
  /// At the guess.
  Mismatch mismatch;
};

/// Newton's method on the squared mismatch, with the errors by jackknife.
Fit refine(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess start, Unknowns free);

/// Holds the roll if the data cannot tell it, so that it does not spoil the column.
Fit refine_what_shows(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess start, Unknowns free);

}  // namespace tomonest
