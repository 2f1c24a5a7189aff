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
constexpr double kMostRollDeg = 10;
constexpr double kColumnTolerance = 0.25;
constexpr double kRollToleranceDeg = 0.1;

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
    const OppositeRays rays(level, geometry_, central_row_, sense, 0.5 * level.columns * level.column_step, 1e5);
    AxisGuess best = start;
    double best_score = -kInfinity;
    const auto consider = [&](AxisGuess guess) {
      observer_.check_stop();
      const Mismatch mismatch = rays.compare(guess, guess);
      // A few samples can agree by chance, or because they see one smooth feature.
      const double width = overlap_of(level, geometry_, central_row_, guess) / level.column_step;
      const double score = 1 - mismatch.ratio() - 3 / std::sqrt(mismatch.samples + 1) - 0.3 / std::max(width, 0.1);
      if (mismatch.samples == 0 || score <= best_score) return;
      best_score = score;
      best = guess;
    };
    consider(start);
    for (int column = 0; free.axis && column < level.columns; ++column) {
      consider({level.first_column + column * level.column_step, start.roll_deg});
    }
    const double column = best.column;
    for (int roll = -8; free.roll && roll <= 8; ++roll) consider({column, start.roll_deg + roll});
    return best;
  }

  /// Newton's method on the squared mismatch, with the errors by jackknife.
  Fit refine(const Sinogram& level, int sense, AxisGuess start, Unknowns free) const {
    const double overlap = overlap_of(level, geometry_, central_row_, start);
    const OppositeRays rays(level, geometry_, central_row_, sense, overlap, 1e6);
    const double lever = std::max(0.5 * level.bands * level.row_step, 0.25 * overlap);
    const AxisGuess step{0.25 * level.column_step, std::min(degrees(0.35 * level.column_step / lever), 0.5)};
    Fit fit{start};
    AxisGuess window = start;
    for (int round = 0; round < 10; ++round) {
      observer_.check_stop();
      const std::vector<Quadratic> parts = sample(rays, fit, window, step, free);
      Quadratic all;
      for (const Quadratic& part : parts) all = all.plus(part, 1);
      auto [x, y] = all.minimum(free);
      fit.error = jackknife(parts, all, step, free);
      if (std::isinf(x))
        std::tie(x, y) =
            std::pair{all.x == 0 ? 0 : -std::copysign(2, all.x), all.y == 0 ? 0 : -std::copysign(1, all.y)};
      fit.guess.column += std::clamp(x, -3.0, 3.0) * step.column;
      fit.guess.roll_deg = std::clamp(fit.guess.roll_deg + std::clamp(y, -3.0, 3.0) * step.roll_deg, -45.0, 45.0);
      if (std::max(std::abs(x), std::abs(y)) < 0.05) return fit;
      if (std::max(std::abs(x), std::abs(y)) > 1) window = fit.guess;
    }
    fit.error = {kInfinity, kInfinity};
    return fit;
  }

  /// Holds the roll if the data cannot tell it, so that it does not spoil the column.
  Fit refine_what_shows(const Sinogram& level, int sense, AxisGuess start, Unknowns free, double given_roll) const {
    const Fit both = refine(level, sense, start, free);
    const double moved = std::abs(both.guess.roll_deg - given_roll);
    const double allowed = std::max(0.3 * level.column_step, moved / 3);
    if (!free.roll || (both.error.roll_deg < allowed && moved < kMostRollDeg)) return both;
    Fit column_only = refine(level, sense, {start.column, given_roll}, {free.axis, false});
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
      parts[i] = {(around[0][i] - around[1][i]) / 2, (around[2][i] - around[3][i]) / 2, bend(0),
                  free.axis && free.roll ? (bend(4) - bend(0) - bend(2)) / 2 : 0, bend(2)};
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
  while (levels.back().columns > 200) levels.push_back(halved(levels.back(), levels.back().columns > 400 ? 96 : 32));
  for (Sinogram& level : levels) smooth(level);
  return levels;
}

/// In a cone, the view opposite a ray lies ahead or behind by twice the fan angle, and the sense says which.
Sense sense_of(const Fit& as_given, const Fit& reversed) {
  const double margin = 1.03 + 12 / std::sqrt(std::min(as_given.samples, reversed.samples) + 1);
  constexpr double kFloor = 1e-4;
  if (std::min(as_given.ratio, reversed.ratio) > 0.9) return Sense::unknown;
  if (reversed.ratio > margin * as_given.ratio + kFloor) return Sense::as_given;
  return as_given.ratio > margin * reversed.ratio + kFloor ? Sense::reversed : Sense::unknown;
}

/// Single rays see the most, but a cone's tilt misleads them. The mean of a turn sees less, and is not misled.
Fit surer_of(const Fit& by_rays, Fit by_mean) {
  // Each of its samples is compared twice, which the jackknife does not know.
  by_mean.error = {2 * by_mean.error.column, 2 * by_mean.error.roll_deg};
  const auto doubt = [](const Fit& fit) {
    return std::hypot(fit.error.column / kColumnTolerance, fit.error.roll_deg / kRollToleranceDeg);
  };
  return by_mean.ratio < 0.5 && doubt(by_mean) < doubt(by_rays) ? by_mean : by_rays;
}

void judge(Alignment& result, const Fit& fit, Unknowns sought) {
  if (fit.samples == 0 || fit.ratio > 0.9 || !(fit.error.column < 5)) {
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
  } else if (result.confidence < 0.95) {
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
  // A roll moves the top of a few rows too little against their bottom, and then there is nothing to doubt.
  const Unknowns free{unknowns.axis, unknowns.roll && levels.front().bands >= 8};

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
  if (const std::optional<Sinogram> mean =
          geometry.beam == Beam::cone ? mean_of_turn(levels.front(), geometry.pixel_height_mm / geometry.pixel_width_mm)
                                      : std::nullopt) {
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
