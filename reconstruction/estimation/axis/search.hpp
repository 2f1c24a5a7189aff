#pragma once

#include <functional>

#include "reconstruction/estimation/axis/alignment.hpp"
#include "reconstruction/estimation/axis/opposite_rays.hpp"

namespace tomonest {

/// How much of a scan an alignment looks at.
struct AxisSampling {
  Index views = 0;
  /// Rows are joined until the views fit in this.
  Index bytes = 0;
  /// The samples of one comparison. A search makes hundreds of those, and a fit tens.
  double for_search = 0;
  double for_fit = 0;
};

/// For an axis that has been asked for.
inline constexpr AxisSampling kThoroughSampling{.views = 512, .bytes = 128 * kMiB, .for_search = 1e5, .for_fit = 1e6};
/// The same within the memory that any pass over a scan may take.
inline constexpr AxisSampling kLeanSampling{.views = 512, .bytes = 24 * kMiB, .for_search = 1e5, .for_fit = 1e6};
/// Enough for a scan that is not faint. It keeps the 90 views that the mean of a turn needs.
inline constexpr AxisSampling kQuickSampling{.views = 96, .bytes = 12 * kMiB, .for_search = 1e4, .for_fit = 6e4};

/// What every step of an alignment knows.
struct AlignmentTask {
  const CircularGeometry& geometry;
  double central_row = 0;
  const Observer& observer;
  AxisSampling sampling;

  /// Calls body(i) for comparisons. Small ones run side by side. A large one has work for all threads, and takes much
  /// memory.
  void for_each(Index count, const std::function<void(Index)>& body) const;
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
Candidate search(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess start, Unknowns free,
                 Component first_basis = Component::moving);

Mismatch mismatch_at(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess guess);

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
