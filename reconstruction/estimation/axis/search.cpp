#include "reconstruction/estimation/axis/search.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/series.hpp"

namespace tomonest {
namespace {

constexpr int kSearchedRollDeg = 8;
/// A guess loses this many standard deviations of the agreement that chance gives.
constexpr double kChanceSigmas = 3;
/// Over a narrow overlap, one smooth feature agrees with itself. A guess loses this over the overlap's width in
/// samples. It is empirical, and tests/reconstruction/alignment_test.cpp tries it on half fans.
constexpr double kNarrowPenalty = 0.3;
constexpr double kLeastWidth = 0.1;
/// Above this correlation, most of what the rays show is mirrored, however few features that is.
constexpr double kMostlyMirrored = 0.5;

struct Attempt {
  AxisGuess guess;
  Mismatch mismatch;
  /// Of the overlap, in samples.
  double width = 0;

  double score(Component basis) const {
    const Agreement agreement = mismatch.up_to(basis);
    if (agreement.freedom < 1) return -INFINITY;
    return agreement.correlation() - kChanceSigmas / std::sqrt(agreement.freedom) -
           kNarrowPenalty / std::max(width, kLeastWidth);
  }
};

const Attempt& best_of(const std::vector<Attempt>& trials, Component basis) {
  return *std::max_element(trials.begin(), trials.end(),
                           [&](const Attempt& a, const Attempt& b) { return a.score(basis) < b.score(basis); });
}

/// `trials` are in the order of their columns.
double width_of_peak(const std::vector<Attempt>& trials, const Attempt& best, Component basis) {
  const double half = best.mismatch.up_to(basis).correlation() / 2;
  const auto is_low = [&](const Attempt& trial) { return trial.mismatch.up_to(basis).correlation() < half; };
  const auto peak = trials.begin() + (&best - trials.data());
  const auto after = std::find_if(peak + 1, trials.end(), is_low);
  const auto first = std::find_if(std::make_reverse_iterator(peak), trials.rend(), is_low).base();
  return (after - 1)->guess.column - first->guess.column;
}

/// What moves is the sample's for certain, so it decides if it can. A fixed pattern may be the detector's.
Candidate choose_basis(const std::vector<Attempt>& trials, Component first) {
  Candidate chosen;
  double least_chance = INFINITY;
  bool moves = false;
  for (const Component basis : {Component::moving, Component::fixed_pixels, Component::fixed_columns}) {
    if (basis < first) continue;
    const Attempt& best = best_of(trials, basis);
    if (best.mismatch.up_to(basis).freedom < 1 && basis != Component::fixed_columns) continue;
    const Series sigmas =
        series_of({0, std::ssize(trials)}, [&](Index i) { return trials[i].mismatch.up_to(basis).sigmas(); });
    const Candidate candidate{.guess = best.guess,
                              .basis = basis,
                              .usual_sigmas = std::max(spread(sigmas), 1.0),
                              .trials = static_cast<double>(kComponents * trials.size()),
                              .motion_disagrees = moves,
                              .peak_width = width_of_peak(trials, best, basis)};
    const double chance = candidate.chance_of_fluke(best.mismatch);
    if (chance < kNoFluke) return candidate;
    if (basis == Component::moving) moves = candidate.usual_sigmas > 2;
    // Between samples, a fixed edge agrees far better than this search can see, so it wins a tie.
    if (std::min(chance, 1.0) <= least_chance) {
      least_chance = std::min(chance, 1.0);
      chosen = candidate;
    }
  }
  return chosen;
}

}  // namespace

void AlignmentTask::for_each(Index count, const std::function<void(Index)>& body) const {
  if (sampling.for_fit <= kQuickSampling.for_fit) return parallel_for(count, body);
  for (Index i = 0; i < count; ++i) body(i);
}

double Candidate::chance_of_fluke(const Mismatch& mismatch) const {
  const Agreement agreement = mismatch.up_to(basis);
  const double sigmas = agreement.sigmas() / (agreement.correlation() > kMostlyMirrored ? 1 : usual_sigmas);
  return trials * std::erfc(sigmas / std::numbers::sqrt2) / 2;
}

double Candidate::least_error(const Mismatch& mismatch) const {
  const Agreement agreement = mismatch.up_to(basis);
  const double r = agreement.correlation();
  // A Gaussian is 2.355 standard deviations wide at half its height. Noise moves its top by that over the ratio of
  // signal to noise.
  return peak_width / 2.355 * std::sqrt((1 - r * r) / std::max(agreement.freedom, 1.0)) / r;
}

Candidate search(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess start, Unknowns free,
                 Component first_basis) {
  const OppositeRays rays(level, task.geometry, task.central_row, sense, 0.5 * level.columns * level.column_step,
                          task.sampling.for_search);
  const auto attempts = [&](Index count, const auto& guess_of) {
    std::vector<Attempt> all(count);
    task.for_each(count, [&](Index i) {
      task.observer.check_stop();
      const AxisGuess guess = guess_of(static_cast<double>(i));
      all[i] = {.guess = guess,
                .mismatch = rays.compare(guess, guess),
                .width = overlap_of(level, task.geometry, task.central_row, guess) / level.column_step};
    });
    return all;
  };
  const auto at_column = [&](double i) {
    return free.axis ? AxisGuess{.column = level.first_column + i * level.column_step, .roll_deg = start.roll_deg}
                     : start;
  };
  Candidate candidate = choose_basis(attempts(free.axis ? level.columns : 1, at_column), first_basis);
  if (!free.roll) return candidate;

  // The given roll comes first, so that it wins a tie.
  const std::vector<Attempt> trials = attempts(2 * kSearchedRollDeg + 1, [&](double i) {
    return AxisGuess{.column = candidate.guess.column,
                     .roll_deg = start.roll_deg + std::remainder(i, 2 * kSearchedRollDeg + 1)};
  });
  candidate.guess = best_of(trials, candidate.basis).guess;
  return candidate;
}

}  // namespace tomonest
