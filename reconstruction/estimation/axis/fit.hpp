#pragma once

#include "reconstruction/estimation/axis/search.hpp"

namespace tomonest {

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
