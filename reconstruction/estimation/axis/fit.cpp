#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/estimation/axis/search.hpp"

namespace tomonest {
namespace {

// The limits below are empirical. tests/reconstruction/alignment_test.cpp tries them on noisy scans of every kind.

/// A fit that ends far beyond the rolls that the search tries has followed something else.
constexpr double kMostRollDeg = 10;
/// Past this, rows and columns would change roles.
constexpr double kRollLimitDeg = 45;
/// A fit's finite differences, in samples: of the column, and of the outermost sample under the roll. The mismatch is
/// still a parabola over them.
constexpr double kColumnStep = 0.25;
constexpr double kRollStep = 0.35;
constexpr double kMostRollStepDeg = 0.5;
/// In those steps: the farthest that one round may move, and a move so small that the fit has ended.
constexpr double kLongestMove = 3;
constexpr double kSettledMove = 0.05;
constexpr int kMostRounds = 10;
/// The roll shows if its error is under this many degrees for each pixel of a sample's width, or under a third of the
/// distance that it has moved.
constexpr double kRollErrorPerPixel = 0.3;
/// What is left of a pattern's energy where it is mirrored perfectly.
constexpr double kPerfect = 1e-3;

/// A quadratic in (column, roll), in units of the steps that it was sampled with.
struct Quadratic {
  double x = 0, y = 0, xx = 0, xy = 0, yy = 0;

  Quadratic plus(const Quadratic& o, double sign) const {
    return {x + sign * o.x, y + sign * o.y, xx + sign * o.xx, xy + sign * o.xy, yy + sign * o.yy};
  }

  /// Where it is least; infinite if it has no minimum.
  std::pair<double, double> minimum(Unknowns free) const {
    const double a = free.axis ? xx : 1;
    const double c = free.roll ? yy : 1;
    const double determinant = a * c - xy * xy;
    if (!(a > 0 && determinant > 0)) return {INFINITY, INFINITY};
    return {(xy * y - c * x) / determinant, (xy * x - a * y) / determinant};
  }
};

/// In steps of the column and of the roll.
constexpr std::array<std::array<int, 2>, 6> kAround{{{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}}};

/// The mismatch at a guess, and at six places around it.
struct Stencil {
  Mismatch center;
  std::array<Mismatch, 6> around;
  Unknowns free;

  /// Of the number that `pick` takes from each mismatch.
  template <class Pick>
  Quadratic quadratic(const Pick& pick) const {
    const auto slope = [&](int first) { return (pick(around[first]) - pick(around[first + 1])) / 2; };
    const auto bend = [&](int first) { return pick(around[first]) + pick(around[first + 1]) - 2 * pick(center); };
    return {.x = slope(0),
            .y = slope(2),
            .xx = bend(0),
            .xy = free.axis && free.roll ? (bend(4) - bend(0) - bend(2)) / 2 : 0,
            .yy = bend(2)};
  }
};

/// The variances of the minimum, in steps squared.
AxisGuess variances(const Stencil& stencil, const Quadratic& all, const ComponentWeights& weights) {
  const auto [x, y] = all.minimum(stencil.free);
  if (std::isinf(x)) return {INFINITY, INFINITY};
  AxisGuess variance;
  for (std::size_t i = 0; i < stencil.center.parts.size(); ++i) {
    const Quadratic part = stencil.quadratic([&](const Mismatch& mismatch) { return mismatch.parts[i]; });
    const auto [other_x, other_y] = all.plus(part, -1).minimum(stencil.free);
    variance.column += std::pow(other_x - x, 2);
    variance.roll_deg += std::pow(other_y - y, 2);
  }

  // A fixed pattern is the same in the parts that the jackknife leaves out, so its share is added by the formula of
  // least squares: twice the noise, times the pattern's own curvature along the way that a push moves the minimum.
  for (int c = 1; c < kComponents; ++c) {
    const Agreement& fixed = stencil.center.components[c];
    const double noise = 2 * weights[c] * weights[c] * fixed.residual / std::max(fixed.freedom, 1.0);
    const Quadratic own = stencil.quadratic([&](const Mismatch& mismatch) { return mismatch.components[c].residual; });
    const auto pushed = [&](double push_x, double push_y) {
      const auto [u, v] = Quadratic{push_x, push_y, all.xx, all.xy, all.yy}.minimum(stencil.free);
      return noise * std::abs(own.xx * u * u + 2 * own.xy * u * v + own.yy * v * v);
    };
    variance.column += pushed(1, 0);
    variance.roll_deg += pushed(0, 1);
    // A pattern that another column would mirror all but perfectly is the sample's, and casts doubt on this one.
    const double away = Quadratic{.x = own.x, .xx = own.xx}.minimum({.axis = true, .roll = false}).first;
    const double left = std::abs(fixed.residual + own.x * away / 2);
    if (stencil.free.axis && std::isfinite(away) && left < std::min(fixed.residual / 10, kPerfect * fixed.energy))
      variance.column += std::pow((away - x) / 2, 2);
  }
  return variance;
}

}  // namespace

Mismatch mismatch_at(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess guess) {
  const double overlap = overlap_of(level, task.geometry, task.central_row, guess);
  return OppositeRays(level, task.geometry, task.central_row, sense, overlap, task.sampling.for_fit)
      .compare(guess, guess);
}

Fit refine(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess start, Unknowns free) {
  const double overlap = overlap_of(level, task.geometry, task.central_row, start);
  const OppositeRays rays(level, task.geometry, task.central_row, sense, overlap, task.sampling.for_fit);
  const double lever = std::max(0.5 * level.bands * level.row_step, 0.25 * overlap);
  const AxisGuess step{.column = kColumnStep * level.column_step,
                       .roll_deg = std::min(degrees(kRollStep * level.column_step / lever), kMostRollStepDeg)};
  Fit fit{.guess = start, .mismatch = rays.compare(start, start)};
  AxisGuess window = start;
  for (int round = 0; round < kMostRounds; ++round) {
    task.observer.check_stop();
    const ComponentWeights weights = fit.mismatch.weights();
    fit.mismatch = rays.compare(fit.guess, window, weights);
    const auto at = [&](int x, int y) {
      if ((x != 0 && !free.axis) || (y != 0 && !free.roll)) return fit.mismatch;
      return rays.compare({fit.guess.column + x * step.column, fit.guess.roll_deg + y * step.roll_deg}, window,
                          weights);
    };
    Stencil stencil{.center = fit.mismatch, .free = free};
    task.for_each(std::ssize(kAround), [&](Index i) { stencil.around[i] = at(kAround[i][0], kAround[i][1]); });
    const Quadratic all = stencil.quadratic([](const Mismatch& mismatch) { return mismatch.total(); });
    const AxisGuess variance = variances(stencil, all, weights);
    fit.error = {std::sqrt(variance.column) * step.column, std::sqrt(variance.roll_deg) * step.roll_deg};

    auto [x, y] = all.minimum(free);
    if (std::isinf(x)) {
      // There is no minimum near here, so walk downhill.
      x = all.x == 0 ? 0 : -std::copysign(2, all.x);
      y = all.y == 0 ? 0 : -std::copysign(1, all.y);
    }
    fit.guess.column += std::clamp(x, -kLongestMove, kLongestMove) * step.column;
    fit.guess.roll_deg = std::clamp(fit.guess.roll_deg + std::clamp(y, -kLongestMove, kLongestMove) * step.roll_deg,
                                    -kRollLimitDeg, kRollLimitDeg);
    if (std::max(std::abs(x), std::abs(y)) < kSettledMove) return fit;
    if (std::max(std::abs(x), std::abs(y)) > 1) window = fit.guess;
  }
  fit.error = {INFINITY, INFINITY};
  return fit;
}

Fit refine_what_shows(const AlignmentTask& task, const Sinogram& level, int sense, AxisGuess start, Unknowns free) {
  Fit both = refine(task, level, sense, start, free);
  const double moved = std::abs(both.guess.roll_deg - task.geometry.roll_deg);
  const double allowed = std::max(kRollErrorPerPixel * level.column_step, moved / 3);
  if (!free.roll || (both.error.roll_deg < allowed && moved < kMostRollDeg)) return both;
  Fit column_only =
      refine(task, level, sense, {start.column, task.geometry.roll_deg}, {.axis = free.axis, .roll = false});
  column_only.error.roll_deg = INFINITY;
  return column_only;
}

}  // namespace tomonest
