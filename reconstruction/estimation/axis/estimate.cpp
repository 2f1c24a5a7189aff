#include "reconstruction/estimation/axis/estimate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/axis/search.hpp"
#include "reconstruction/geometry/coverage.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/views/correction/survey.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The limits below are empirical. tests/reconstruction/alignment_test.cpp tries them on noisy scans of every kind.

/// A roll moves the top of fewer bands too little against their bottom.
constexpr int kFewestBandsForRoll = 8;

/// Past this mismatch, of 1 for unrelated rays, nothing agrees.
constexpr double kNoAgreement = 0.9;
/// The mean of a turn is trusted only under this mismatch.
constexpr double kGoodAgreement = 0.5;
/// In pixels. A column with a larger error was not found.
constexpr double kMostColumnError = 5;

/// Only a whole turn can use an axis that is nearer to the edge than this share of the detector.
constexpr double kLeastMargin = 0.25;
/// Beside the edge of a cylinder, even a narrow strip has more than this share of its thickness.
constexpr double kMostImbalance = 0.1;
/// Where the fixed slopes agree, up to this much may be the beam's.
constexpr double kMostUnevenLight = 0.25;
/// In samples: the slope of a single pixel, after smoothing.
constexpr double kNarrowestFeature = 8;

/// One sense wins if the other's mismatch is this many times its own, and more for few samples. The floor is for data
/// without noise, where both are near 0.
constexpr double kSenseMargin = 1.03;
constexpr double kSenseSigmas = 12;
constexpr double kSenseFloor = 1e-4;

/// The search tries every column of a level at most this wide. It has few bands, and the finer levels more.
constexpr int kCoarsestColumns = 200;
constexpr int kCoarsestBands = 32;
constexpr int kFineBands = 96;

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

/// Each sample of the mean of a turn is compared twice, which the jackknife does not know.
Fit counted_twice(Fit fit) {
  fit.error = {2 * fit.error.column, 2 * fit.error.roll_deg};
  return fit;
}

/// Single rays see the most, but a cone's tilt misleads them. The mean of a turn sees less, and is not misled.
Fit surer_of(const Fit& by_rays, Fit by_mean) {
  by_mean = counted_twice(by_mean);
  const auto doubt = [](const Fit& fit) {
    return std::hypot(fit.error.column / kSureAxisPixels, fit.error.roll_deg / kSureRollDeg);
  };
  return by_mean.mismatch.ratio() < kGoodAgreement && doubt(by_mean) < doubt(by_rays) ? by_mean : by_rays;
}

/// The search's choice, refined on the search's level. Noise hides agreement least there.
struct Coarse {
  Candidate candidate;
  Fit fit;

  double chance_of_fluke() const { return candidate.chance_of_fluke(fit.mismatch); }
  bool agrees() const {
    return fit.mismatch.up_to(candidate.basis).correlation() > 1 - kNoAgreement &&
           chance_of_fluke() < 1 - kSureConfidence;
  }
};

/// In a cone, the view opposite a ray lies ahead or behind by twice the fan angle, and the sense says which.
class Senses {
 public:
  Senses(const Coarse& as_given, const Coarse& reversed, bool whole_turn)
      : as_given_(ratio_of(as_given.fit.mismatch, whole_turn)),
        reversed_(ratio_of(reversed.fit.mismatch, whole_turn)),
        samples_(std::min(as_given.fit.mismatch.samples, reversed.fit.mismatch.samples)),
        whole_turn_(whole_turn) {}

  Sense better() const {
    const double margin = kSenseMargin + kSenseSigmas / std::sqrt(samples_ + 1);
    if (std::min(as_given_, reversed_) > kNoAgreement || are_close()) return Sense::unknown;
    if (reversed_ > margin * as_given_ + kSenseFloor) return Sense::as_given;
    return as_given_ > margin * reversed_ + kSenseFloor ? Sense::reversed : Sense::unknown;
  }

  /// The ends of a short scan may fit one sense at one column, and the other at another.
  bool are_close() const {
    const auto [better, worse] = std::minmax(as_given_, reversed_);
    return !whole_turn_ && worse < 2 * better && 1 - worse > (1 - better) / 2;
  }

 private:
  /// What stands still over a whole turn is the same in either sense, and so are stripes over any arc.
  static double ratio_of(const Mismatch& mismatch, bool whole_turn) {
    const Agreement telling = mismatch.up_to(whole_turn ? Component::moving : Component::fixed_pixels);
    const double floor = kSenseFloor * mismatch.up_to(Component::fixed_columns).energy;
    return telling.freedom > 0 && floor > 0 ? (telling.residual + floor) / (telling.energy + floor) : mismatch.ratio();
  }

  double as_given_, reversed_, samples_;
  bool whole_turn_;
};

/// To the nearer edge, in pixels.
double margin_of(const Sinogram& level, double column) {
  return std::min(column - level.first_column, level.first_column + level.column_step * level.columns - column);
}

bool is_near_edge(const Sinogram& level, double column) {
  return margin_of(level, column) < kLeastMargin * level.column_step * level.columns;
}

/// Over a whole turn, a lone edge that sways is its own mirror image in what moves, but has the sample on one side
/// only.
bool is_one_sided(const Coarse& coarse, const Sinogram& level) {
  const bool fixed_agrees = coarse.fit.mismatch.components.back().ratio() < kGoodAgreement;
  return imbalance(level, coarse.fit.guess.column) > (fixed_agrees ? kMostUnevenLight : kMostImbalance);
}

/// Why the place that agrees best may not be the axis at all; empty if it is.
std::string suspicion_of(const Coarse& coarse, const Sinogram& level, bool whole_turn) {
  // Where other columns agree by more than noise would, flukes have a longer tail than the normal one.
  const bool is_patterned = coarse.candidate.usual_sigmas > 2 && coarse.candidate.basis == Component::moving;
  if (coarse.chance_of_fluke() > std::pow(kNoFluke, is_patterned ? 4 : 1) || coarse.candidate.motion_disagrees)
    return "only a part of the picture agrees there, which may be chance or the detector's own pattern";
  const double column = coarse.fit.guess.column;
  if (!whole_turn && is_near_edge(level, column) && coarse.fit.mismatch.ratio() > kGoodAgreement / 2)
    return "the ends of the arc agree only over a narrow strip at the detector's edge";
  if (std::max(coarse.candidate.peak_width, kNarrowestFeature * level.column_step) > margin_of(level, column))
    return "opposite views overlap by less than the sample's features are wide";
  if (whole_turn && is_one_sided(coarse, level))
    return "the sample lies to one side of the place that agrees best, which may be only its edge";
  return "";
}

/// An overlap that cuts off the sample's features shifts their best match. So does noise that outweighs them, because
/// interpolation changes it a little. The factors are empirical, in pixels.
Fit with_bias(Fit fit, const Coarse& coarse, const Sinogram& level) {
  constexpr double kOfOverlap = 0.25;
  constexpr double kOfNoise = 0.02;
  const double shown = coarse.fit.mismatch.up_to(coarse.candidate.basis).correlation();
  const double filled = std::min(coarse.candidate.peak_width / margin_of(level, coarse.fit.guess.column), 1.0);
  fit.error.column = std::hypot(fit.error.column, kOfOverlap * std::pow(filled, 3), kOfNoise * (1 - shown) / shown);
  return fit;
}

void judge(AxisEstimate& result, const Coarse& coarse, const Fit& fit, const std::string& suspicion, Unknowns sought) {
  if (!coarse.agrees() || !(fit.error.column < kMostColumnError)) {
    result.axis_error = sought.axis ? kInfinity : 0;
    result.roll_error_deg = sought.roll ? kInfinity : 0;
    result.sense = Sense::unknown;
    result.doubt = fit.mismatch.samples == 0
                       ? "the data cannot tell: no ray was measured from both sides, which takes an arc of "
                         "180 degrees and the axis on the detector"
                       : "the data cannot tell: opposite views agree nowhere; check the angles, transpose "
                         "and that the object shows";
    return;
  }
  result.is_suspect = !suspicion.empty();
  result.is_by_motion = coarse.candidate.basis == Component::moving;
  result.chance_of_fluke = coarse.chance_of_fluke();
  result.correlation = coarse.fit.mismatch.up_to(coarse.candidate.basis).correlation();
  result.correlation_of_motion = coarse.fit.mismatch.up_to(Component::moving).correlation();
  result.correlation_of_all = coarse.fit.mismatch.up_to(Component::fixed_columns).correlation();
  result.axis_column = fit.guess.column;
  result.roll_deg = fit.guess.roll_deg;
  result.axis_error = std::max(fit.error.column, coarse.candidate.least_error(coarse.fit.mismatch));
  result.roll_error_deg = sought.roll ? fit.error.roll_deg : 0;
  result.axis_found = sought.axis;
  result.roll_found = sought.roll && std::isfinite(fit.error.roll_deg);
  // The errors hold only at the true axis. A place that may be another counts as a toss of a coin.
  const double trust = suspicion.empty() ? 1 : 0.5;
  result.axis_confidence = trust * chance_within(kSureAxisPixels, result.axis_error);
  result.roll_confidence = trust * chance_within(kSureRollDeg, result.roll_error_deg);
  result.confidence = result.axis_confidence * result.roll_confidence / trust;
  if (!suspicion.empty()) {
    result.doubt = suspicion;
  } else if (sought.roll && !result.roll_found) {
    result.doubt = "the data cannot tell the roll, which stays as given";
  } else if (result.confidence < kSureConfidence) {
    result.doubt = fmt::format("the column is uncertain by {:.2f} pixel and the roll by {:.2f} degree",
                               result.axis_error, result.roll_error_deg);
  }
}

Unknowns what_can_show(Unknowns unknowns, const Sinogram& finest) {
  return {.axis = unknowns.axis, .roll = unknowns.roll && finest.bands >= kFewestBandsForRoll};
}

void note_unsought_roll(Alignment& result, Unknowns wanted, Unknowns sought) {
  if (!wanted.roll || sought.roll) return;
  result.roll_error_deg = kInfinity;
  result.roll_confidence = 0;
}

/// Whether opposite rays agree better under the geometry as it was given. The fixed pattern may be the beam's, so that
/// alone does not outweigh a clear motion.
bool given_fits_better(const Mismatch& given, const Coarse& found) {
  constexpr double kLeastLoss = 0.005;
  constexpr double kClear = 0.6;
  const auto correlation = [&](Component last) { return found.fit.mismatch.up_to(last).correlation(); };
  const auto loses = [&](Component last) { return given.up_to(last).correlation() > correlation(last) + kLeastLoss; };
  const Component basis = found.candidate.basis;
  const bool is_clear =
      basis == Component::moving && correlation(basis) > kClear && correlation(Component::fixed_columns) > 0;
  return loses(basis) || (!is_clear && loses(Component::fixed_columns));
}

/// It grows with the square of the pixels by which the field's edge moves from one view to the next. The factor is
/// empirical.
double bias_of_ends(const Sinogram& level) {
  constexpr double kPerSquare = 0.05;
  constexpr double kMost = 1.5;
  const double step =
      median(series_of({1, std::ssize(level.angles)}, [&](Index i) { return level.angles[i] - level.angles[i - 1]; }));
  return std::min(kPerSquare * std::pow(step * level.columns * level.column_step / 2, 2), kMost);
}

double gain_over(const Mismatch& given, const Coarse& found) {
  const auto gain = [&](Component last) {
    return found.fit.mismatch.up_to(last).correlation() - std::max(given.up_to(last).correlation(), 0.0);
  };
  return std::min(gain(found.candidate.basis), gain(Component::fixed_columns));
}

/// The mean of a turn is its own mirror image, as a parallel beam's opposite views are.
CircularGeometry as_parallel(CircularGeometry geometry) {
  geometry.beam = Beam::parallel;
  return geometry;
}

}  // namespace

AxisFinder::AxisFinder(const PreparedScan& scan, const CircularGeometry& geometry, AxisSampling sampling,
                       const Observer& observer)
    : scan_(scan),
      task_{.geometry = geometry,
            .central_row = geometry.central_row_in(scan.full().rows),
            .observer = observer,
            .sampling = sampling},
      given_{geometry.axis_column_in(scan.full().columns), geometry.roll_deg},
      levels_(pyramid(read_sinogram(scan.source(), geometry, scan.calibration().host_rules(), sampling.views,
                                    sampling.bytes, observer))) {}

bool AxisFinder::is_tilted() const { return std::abs(radians(task_.geometry.tilt_deg)) > kLeastLaminographyTilt; }

/// Under a tilt no ray is measured twice, but the mean of a turn is still its own mirror image.
AxisEstimate AxisFinder::find_by_mean(Unknowns unknowns) const {
  const CircularGeometry geometry = as_parallel(task_.geometry);
  const Unknowns free = what_can_show(unknowns, levels_.front());
  AxisEstimate result{{.axis_column = given_.column, .roll_deg = given_.roll_deg}};
  std::vector<Sinogram> means;
  for (const Sinogram& level : levels_) {
    if (auto mean = mean_of_turn(level, geometry.pixel_height_mm / geometry.pixel_width_mm))
      means.push_back(std::move(*mean));
  }
  if (means.empty()) {
    judge(result, {}, {}, "", free);
    result.doubt = "the data cannot tell: under a tilt, the axis shows only in a whole turn of at least 90 views";
    return result;
  }
  const AlignmentTask task{geometry, task_.central_row, task_.observer, task_.sampling};
  const Candidate candidate = search(task, means.back(), 1, given_, free);
  const Coarse coarse{.candidate = candidate, .fit = refine_what_shows(task, means.back(), 1, candidate.guess, free)};
  Fit fit = coarse.fit;
  for (auto mean = means.rbegin() + 1; mean != means.rend(); ++mean)
    fit = refine_what_shows(task, *mean, 1, fit.guess, free);
  judge(result, coarse, counted_twice(fit), suspicion_of(coarse, means.back(), true), free);
  result.gain = gain_over(mismatch_at(task, means.back(), 1, given_), coarse);
  note_unsought_roll(result, unknowns, free);
  return result;
}

Fit AxisFinder::surest_fit(Fit by_rays, Unknowns free) const {
  const CircularGeometry& geometry = task_.geometry;
  if (geometry.beam != Beam::cone && !is_tilted()) return by_rays;
  const std::optional<Sinogram> mean =
      mean_of_turn(levels_.front(), geometry.pixel_height_mm / geometry.pixel_width_mm);
  if (!mean) return by_rays;
  const CircularGeometry parallel = as_parallel(geometry);
  return surer_of(by_rays,
                  refine({parallel, task_.central_row, task_.observer, task_.sampling}, *mean, 1, by_rays.guess, free));
}

AxisEstimate AxisFinder::find(Unknowns unknowns) const {
  if (is_tilted()) return find_by_mean(unknowns);
  const CircularGeometry& geometry = task_.geometry;
  const Unknowns free = what_can_show(unknowns, levels_.front());
  const bool whole_turn = cover(levels_.front().angles, 2 * kPi).arcs.empty();
  const auto coarse_fit = [&](int sense) {
    const auto from = [&](Component basis) {
      Coarse found{.candidate = search(task_, coarsest(), sense, given_, free, basis)};
      found.fit = refine_what_shows(task_, coarsest(), sense, found.candidate.guess, free);
      // The fit's narrower window may leave an arc too few directions to tell what moves.
      if (found.fit.mismatch.up_to(found.candidate.basis).freedom < 1) found.candidate.basis = Component::fixed_columns;
      return found;
    };
    Coarse first = from(Component::moving);
    if (!whole_turn || first.candidate.basis == Component::fixed_columns || !is_one_sided(first, coarsest()))
      return first;
    const Coarse by_all = from(Component::fixed_columns);
    const bool holds = by_all.agrees() && by_all.fit.mismatch.up_to(Component::fixed_columns).ratio() < kGoodAgreement;
    return holds && !is_one_sided(by_all, coarsest()) ? by_all : first;
  };
  AxisEstimate result{{.axis_column = given_.column, .roll_deg = given_.roll_deg}};
  // With its angles negated a helix would be another one, so its sense is not tried.
  std::vector<Coarse> by_sense(geometry.beam == Beam::cone && !geometry.rises() ? 2 : 1);
  task_.for_each(std::ssize(by_sense), [&](Index i) { by_sense[i] = coarse_fit(i == 0 ? 1 : -1); });
  if (by_sense.size() > 1 && Senses(by_sense[0], by_sense[1], whole_turn).better() == Sense::reversed) {
    // The given sense may have lost only because its search went astray.
    const Coarse there{.candidate = by_sense[1].candidate,
                       .fit = refine_what_shows(task_, coarsest(), 1, by_sense[1].fit.guess, free)};
    if (Senses(there, by_sense[1], whole_turn).better() != Sense::reversed) by_sense[0] = there;
  }
  Coarse coarse = by_sense[0];
  std::string suspicion;
  if (by_sense.size() > 1) {
    const Coarse& reversed = by_sense[1];
    const Senses senses(coarse, reversed, whole_turn);
    result.sense = senses.better();
    const bool negate = result.sense == Sense::reversed;
    const Coarse other = negate ? std::exchange(coarse, reversed) : reversed;
    const bool apart = std::abs(other.fit.guess.column - coarse.fit.guess.column) > 2 * kSureAxisPixels;
    if (apart && other.agrees() && (senses.are_close() || (negate && !whole_turn)))
      suspicion = fmt::format("in the other sense of rotation, column {:.2f} would fit too", other.fit.guess.column);
  }
  if (suspicion.empty()) suspicion = suspicion_of(coarse, coarsest(), whole_turn);
  // In a half fan, the sample enters and leaves the rows, so their sums change anyway.
  if (!geometry.rises() && !is_near_edge(coarsest(), coarse.fit.guess.column) &&
      axis_lies_across(scan_.survey(), [](Index) { return true; }))
    suspicion = "the sample seems to move up and down the images as it turns";

  const int sense = result.sense == Sense::reversed ? -1 : 1;
  const Mismatch as_given = mismatch_at(task_, coarsest(), 1, given_);
  const bool is_elsewhere = std::abs(coarse.fit.guess.column - given_.column) > coarsest().column_step / 2;
  if (suspicion.empty() && is_elsewhere && sense > 0 && given_fits_better(as_given, coarse))
    suspicion = fmt::format("opposite views agree no worse at column {:.2f}", given_.column);
  Fit fit = coarse.fit;
  for (auto level = levels_.rbegin() + 1; level != levels_.rend(); ++level)
    fit = refine_what_shows(task_, *level, sense, fit.guess, free);
  if (free.axis && std::isinf(fit.error.column)) {
    // No fit has settled, but the search has still told the nearest sample.
    fit.guess = {coarse.candidate.guess.column, given_.roll_deg};
    fit.error = {coarsest().column_step / 2, kInfinity};
  }
  judge(result, coarse, with_bias(surest_fit(fit, free), coarse, coarsest()), suspicion, free);
  if (whole_turn && !geometry.rises()) result.given_imbalance = imbalance(coarsest(), given_.column);
  result.gain = gain_over(as_given, coarse);
  if (!whole_turn) result.bias = bias_of_ends(coarsest());
  result.gain_step = coarsest().column_step;
  note_unsought_roll(result, unknowns, free);
  return result;
}

double AxisFinder::column_without_roll(const AxisEstimate& found) const {
  const Unknowns free{.axis = true, .roll = false};
  Fit fit{.guess = {found.axis_column, given_.roll_deg}};
  if (!is_tilted()) fit = refine(task_, levels_.front(), found.sense == Sense::reversed ? -1 : 1, fit.guess, free);
  fit = surest_fit(fit, free);
  return std::isfinite(fit.error.column) ? fit.guess.column : found.axis_column;
}

}  // namespace tomonest
