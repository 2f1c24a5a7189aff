#include "reconstruction/alignment/alignment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "reconstruction/alignment/opposite_rays.hpp"

namespace tomonest {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// What `confidence` is the chance of: an error that doubles no edge visibly.
constexpr double kColumnTolerance = 0.25;
constexpr double kRollToleranceDeg = 0.1;
/// Under this confidence the result is doubted.
constexpr double kSure = 0.95;

// The limits below are empirical. tests/reconstruction/alignment_test.cpp tries them on noisy scans of every kind.

/// The search tries whole degrees of roll up to this. A fit that ends far beyond it has followed something else.
constexpr int kSearchedRollDeg = 8;
constexpr double kMostRollDeg = 10;
/// Past this, rows and columns would change roles.
constexpr double kRollLimitDeg = 45;
/// A roll moves the top of fewer bands too little against their bottom.
constexpr int kFewestBandsForRoll = 8;

/// The samples of one comparison. The search makes hundreds of them, and a fit tens.
constexpr double kSearchSamples = 1e5;
constexpr double kFitSamples = 1e6;
/// By chance, the agreement of n unrelated samples scatters by 1 / sqrt(n). A guess loses this many times that.
constexpr double kChanceSigmas = 3;
/// Over a narrow overlap, one smooth feature agrees with itself. A guess loses this over the overlap's width in
/// samples.
constexpr double kNarrowPenalty = 0.3;
constexpr double kLeastWidth = 0.1;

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

/// Past this mismatch, of 1 for unrelated rays, nothing agrees.
constexpr double kNoAgreement = 0.9;
/// The mean of a turn is trusted only under this mismatch.
constexpr double kGoodAgreement = 0.5;
/// In pixels. A column with a larger error was not found.
constexpr double kMostColumnError = 5;

/// One sense wins if the other's mismatch is this many times its own, and more for few samples. The floor is for data
/// without noise, where both are near 0.
constexpr double kSenseMargin = 1.03;
constexpr double kSenseSigmas = 12;
constexpr double kSenseFloor = 1e-4;

/// The search tries every column of a level at most this wide. It has few bands, and the finer levels more.
constexpr int kCoarsestColumns = 200;
constexpr int kCoarsestBands = 32;
constexpr int kFineBands = 96;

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
    if (!(a > 0 && determinant > 0)) return {kInfinity, kInfinity};
    return {(xy * y - c * x) / determinant, (xy * x - a * y) / determinant};
  }
};

struct Fit {
  AxisGuess guess;
  /// Standard errors.
  AxisGuess error{kInfinity, kInfinity};
  double ratio = 1;
  double samples = 0;
};

class Aligner {
 public:
  Aligner(const CircularGeometry& geometry, double central_row, const Observer& observer)
      : geometry_(geometry), central_row_(central_row), observer_(observer) {}

  /// Tries every column, and then every roll. A roll of a few degrees leaves the central bands in agreement.
  AxisGuess search(const Sinogram& level, int sense, AxisGuess start, Unknowns free) const {
    const OppositeRays rays(level, geometry_, central_row_, sense, 0.5 * level.columns * level.column_step,
                            kSearchSamples);
    AxisGuess best = start;
    double best_score = -kInfinity;
    const auto consider = [&](AxisGuess guess) {
      observer_.check_stop();
      const Mismatch mismatch = rays.compare(guess, guess);
      const double width = overlap_of(level, geometry_, central_row_, guess) / level.column_step;
      const double score = 1 - mismatch.ratio() - kChanceSigmas / std::sqrt(mismatch.samples + 1) -
                           kNarrowPenalty / std::max(width, kLeastWidth);
      if (mismatch.samples == 0 || score <= best_score) return;
      best_score = score;
      best = guess;
    };
    consider(start);
    if (free.axis) {
      for (int column = 0; column < level.columns; ++column) {
        consider({.column = level.first_column + column * level.column_step, .roll_deg = start.roll_deg});
      }
    }
    if (free.roll) {
      const double column = best.column;
      for (int roll = -kSearchedRollDeg; roll <= kSearchedRollDeg; ++roll)
        consider({.column = column, .roll_deg = start.roll_deg + roll});
    }
    return best;
  }

  /// Newton's method on the squared mismatch, with the errors by jackknife.
  Fit refine(const Sinogram& level, int sense, AxisGuess start, Unknowns free) const {
    const double overlap = overlap_of(level, geometry_, central_row_, start);
    const OppositeRays rays(level, geometry_, central_row_, sense, overlap, kFitSamples);
    const double lever = std::max(0.5 * level.bands * level.row_step, 0.25 * overlap);
    const AxisGuess step{.column = kColumnStep * level.column_step,
                         .roll_deg = std::min(degrees(kRollStep * level.column_step / lever), kMostRollStepDeg)};
    Fit fit{start};
    AxisGuess window = start;
    for (int round = 0; round < kMostRounds; ++round) {
      observer_.check_stop();
      const std::vector<Quadratic> parts = sample(rays, fit, window, step, free);
      Quadratic all;
      for (const Quadratic& part : parts) all = all.plus(part, 1);
      auto [x, y] = all.minimum(free);
      fit.error = jackknife(parts, all, step, free);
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
    fit.error = {kInfinity, kInfinity};
    return fit;
  }

  /// Holds the roll if the data cannot tell it, so that it does not spoil the column.
  Fit refine_what_shows(const Sinogram& level, int sense, AxisGuess start, Unknowns free, double given_roll) const {
    const Fit both = refine(level, sense, start, free);
    const double moved = std::abs(both.guess.roll_deg - given_roll);
    const double allowed = std::max(kRollErrorPerPixel * level.column_step, moved / 3);
    if (!free.roll || (both.error.roll_deg < allowed && moved < kMostRollDeg)) return both;
    Fit column_only = refine(level, sense, {start.column, given_roll}, {.axis = free.axis, .roll = false});
    column_only.error.roll_deg = kInfinity;
    return column_only;
  }

 private:
  static std::vector<Quadratic> sample(const OppositeRays& rays, Fit& fit, AxisGuess window, AxisGuess step,
                                       Unknowns free) {
    const Mismatch center = rays.compare(fit.guess, window);
    fit.ratio = center.ratio();
    fit.samples = center.samples;
    const auto at = [&](int x, int y) {
      if ((x != 0 && !free.axis) || (y != 0 && !free.roll)) return center.parts;
      return rays.compare({fit.guess.column + x * step.column, fit.guess.roll_deg + y * step.roll_deg}, window).parts;
    };
    const std::array around{at(1, 0), at(-1, 0), at(0, 1), at(0, -1), at(1, 1), at(-1, -1)};
    std::vector<Quadratic> parts(center.parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto bend = [&](int first) { return around[first][i] + around[first + 1][i] - 2 * center.parts[i]; };
      parts[i] = {.x = (around[0][i] - around[1][i]) / 2,
                  .y = (around[2][i] - around[3][i]) / 2,
                  .xx = bend(0),
                  .xy = free.axis && free.roll ? (bend(4) - bend(0) - bend(2)) / 2 : 0,
                  .yy = bend(2)};
    }
    return parts;
  }

  static AxisGuess jackknife(const std::vector<Quadratic>& parts, const Quadratic& all, AxisGuess step, Unknowns free) {
    const auto [x, y] = all.minimum(free);
    if (std::isinf(x)) return {kInfinity, kInfinity};
    AxisGuess variance;
    for (const Quadratic& part : parts) {
      const auto [other_x, other_y] = all.plus(part, -1).minimum(free);
      variance.column += std::pow(other_x - x, 2);
      variance.roll_deg += std::pow(other_y - y, 2);
    }
    return {std::sqrt(variance.column) * step.column, std::sqrt(variance.roll_deg) * step.roll_deg};
  }

  const CircularGeometry& geometry_;
  double central_row_;
  const Observer& observer_;
};

/// The finest level first.
std::vector<Sinogram> pyramid(Sinogram finest) {
  std::vector<Sinogram> levels;
  levels.push_back(std::move(finest));
  while (levels.back().columns > kCoarsestColumns) {
    const bool makes_coarsest = levels.back().columns <= 2 * kCoarsestColumns;
    levels.push_back(halved(levels.back(), makes_coarsest ? kCoarsestBands : kFineBands));
  }
  for (Sinogram& level : levels) smooth(level);
  return levels;
}

/// In a cone, the view opposite a ray lies ahead or behind by twice the fan angle, and the sense says which.
Sense sense_of(const Fit& as_given, const Fit& reversed) {
  const double margin = kSenseMargin + kSenseSigmas / std::sqrt(std::min(as_given.samples, reversed.samples) + 1);
  if (std::min(as_given.ratio, reversed.ratio) > kNoAgreement) return Sense::unknown;
  if (reversed.ratio > margin * as_given.ratio + kSenseFloor) return Sense::as_given;
  return as_given.ratio > margin * reversed.ratio + kSenseFloor ? Sense::reversed : Sense::unknown;
}

/// Single rays see the most, but a cone's tilt misleads them. The mean of a turn sees less, and is not misled.
Fit surer_of(const Fit& by_rays, Fit by_mean) {
  // Each of its samples is compared twice, which the jackknife does not know.
  by_mean.error = {2 * by_mean.error.column, 2 * by_mean.error.roll_deg};
  const auto doubt = [](const Fit& fit) {
    return std::hypot(fit.error.column / kColumnTolerance, fit.error.roll_deg / kRollToleranceDeg);
  };
  return by_mean.ratio < kGoodAgreement && doubt(by_mean) < doubt(by_rays) ? by_mean : by_rays;
}

void judge(Alignment& result, const Fit& fit, Unknowns sought) {
  if (fit.samples == 0 || fit.ratio > kNoAgreement || !(fit.error.column < kMostColumnError)) {
    result.axis_error = sought.axis ? kInfinity : 0;
    result.roll_error_deg = sought.roll ? kInfinity : 0;
    result.sense = Sense::unknown;
    result.doubt = fit.samples == 0
                       ? "the data cannot tell: no ray was measured from both sides, which takes an arc of "
                         "180 degrees and the axis on the detector"
                       : "the data cannot tell: opposite views agree nowhere; check the angles, transpose "
                         "and that the object shows";
    return;
  }
  result.axis_column = fit.guess.column;
  result.roll_deg = fit.guess.roll_deg;
  result.axis_error = fit.error.column;
  result.roll_error_deg = sought.roll ? fit.error.roll_deg : 0;
  result.axis_found = sought.axis;
  result.roll_found = sought.roll && std::isfinite(fit.error.roll_deg);
  const auto chance = [](double tolerance, double error) {
    return std::erf(tolerance / (std::numbers::sqrt2 * error));
  };
  result.confidence = chance(kColumnTolerance, result.axis_error) * chance(kRollToleranceDeg, result.roll_error_deg);
  if (sought.roll && !result.roll_found) {
    result.doubt = "the data cannot tell the roll, which stays as given";
  } else if (result.confidence < kSure) {
    result.doubt = fmt::format("the column is uncertain by {:.2f} pixel and the roll by {:.2f} degree",
                               result.axis_error, result.roll_error_deg);
  }
}

}  // namespace

Alignment align(const ProjectionSource& source, const CircularGeometry& geometry, const Corrections& corrections,
                Unknowns unknowns, const Observer& observer) {
  const StackShape shape = source.shape();
  if (std::ssize(geometry.angles_deg) != shape.views) throw InputError("there must be one angle for each projection");
  validate(make_scan(geometry, shape.columns, shape.rows));
  Calibration calibration = lay_out(corrections, shape);
  measure(calibration, corrections, source, observer);
  const std::vector<Sinogram> levels = pyramid(read_sinogram(source, geometry, calibration.host_rules(), observer));
  const AxisGuess given{geometry.axis_column_in(shape.columns), geometry.roll_deg};
  const double central_row = geometry.central_row_in(shape.rows);
  const Aligner aligner(geometry, central_row, observer);
  const Unknowns free{.axis = unknowns.axis, .roll = unknowns.roll && levels.front().bands >= kFewestBandsForRoll};

  const auto coarse_fit = [&](int sense) {
    return aligner.refine_what_shows(levels.back(), sense, aligner.search(levels.back(), sense, given, free), free,
                                     given.roll_deg);
  };
  Alignment result;
  result.axis_column = given.column;
  result.roll_deg = given.roll_deg;
  Fit fit = coarse_fit(1);
  if (geometry.beam == Beam::cone) {
    const Fit reversed = coarse_fit(-1);
    result.sense = sense_of(fit, reversed);
    if (result.sense == Sense::reversed) fit = reversed;
  }
  const double coarse_ratio = fit.ratio;
  for (auto level = levels.rbegin() + 1; level != levels.rend(); ++level) {
    fit = aligner.refine_what_shows(*level, result.sense == Sense::reversed ? -1 : 1, fit.guess, free, given.roll_deg);
  }
  std::optional<Sinogram> mean;
  if (geometry.beam == Beam::cone)
    mean = mean_of_turn(levels.front(), geometry.pixel_height_mm / geometry.pixel_width_mm);
  if (mean) {
    CircularGeometry untilted = geometry;
    untilted.beam = Beam::parallel;
    fit = surer_of(fit, Aligner(untilted, central_row, observer).refine(*mean, 1, fit.guess, free));
  }
  fit.ratio = std::min(fit.ratio, coarse_ratio);  // noise hides agreement most at the finest level
  judge(result, fit, free);
  if (unknowns.roll && !free.roll) result.roll_error_deg = kInfinity;
  return result;
}

}  // namespace tomonest
