#include <fmt/format.h>

#include <cmath>

#include "reconstruction/estimation/cures/steps.hpp"

namespace tomonest {
namespace {

// Lengths are in binned pixels.

/// A departure counts from so many of its standard errors, beyond what the method itself may be off by.
constexpr double kErrors = 4;
constexpr double kColumnBias = 0.15;
constexpr double kRollBiasDeg = 0.05;
/// A larger error of the roll comes of a faint scan, and is itself uncertain.
constexpr double kRoughRollDeg = 0.15;
/// A stated value is contradicted if it moves the axis by this much more, in some row.
constexpr double kContradiction = 1;
/// With a larger error, an axis may be over a pixel off.
constexpr double kMostError = 0.33;
/// A quick look is enough if its errors are under this.
constexpr double kFineError = 0.04;
/// A place that may not be the axis still shows that the given one is wrong, if it agrees so much better, and no fluke
/// could.
constexpr double kBetterCorrelation = 0.1;
constexpr double kNoChance = 1e-5;
/// A move by this share of a sample must take away this share of the disagreement, or it proves nothing.
constexpr double kVisibleShare = 0.4;
constexpr double kLeastGain = 0.01;
/// The same on a helix, and to contradict a stated axis.
constexpr double kClearGain = 0.08;
/// More than the uneven light of a scan without flats gives.
constexpr double kLopsided = 0.3;

/// An estimate, held against the geometry.
class Verdict {
 public:
  Verdict(const Trial& trial, const AxisEstimate& found)
      : found_(found),
        rises_(trial.scan().circular->rises()),
        pixel_(static_cast<double>(trial.request().corrections.binning)),
        column_off_(std::abs(found.axis_column - trial.scan().circular->axis_column_in(trial.request().scan.columns))),
        roll_off_(found.roll_found ? std::abs(found.roll_deg - trial.scan().circular->roll_deg) : 0),
        lever_(radians(0.5 * static_cast<double>(trial.prepared().binned().rows))) {}

  /// By more than `pixels`, beyond doubt.
  bool axis_departs(double pixels = 0) const {
    const double least = (rises_ ? kClearGain : kLeastGain) * (1 - found_.correlation);
    const bool is_no_better = column_off_ > kVisibleShare * found_.gain_step &&
                              (found_.is_by_motion ? std::abs(found_.gain) : found_.gain) < least;
    return found_.axis_found && !is_no_better &&
           column_off_ > (kColumnBias + pixels) * pixel_ + found_.bias + kErrors * found_.axis_error;
  }
  bool roll_departs(double pixels = kColumnBias) const {
    const double clear = roll_off_ - (found_.roll_error_deg < kRoughRollDeg ? 1 : 6) * kErrors * found_.roll_error_deg;
    const bool shows = !rises_ || found_.gain > kClearGain * (1 - found_.correlation);
    return shows && clear > kRollBiasDeg && clear * lever_ > pixels;
  }
  bool roll_moves_axis() const { return roll_off_ * lever_ > kColumnBias; }
  /// The ends of a short scan may fit the other sense too, but then at another column.
  bool confirms_axis() const { return found_.axis_found && column_off_ < 2 * kColumnBias * pixel_; }
  bool is_precise() const { return found_.is_trusted() && found_.axis_error < kMostError * pixel_; }
  bool is_fine() const {
    return found_.is_trusted() && found_.axis_error < kFineError * pixel_ &&
           !(roll_departs() && found_.roll_error_deg * lever_ > 2 * kFineError);
  }
  /// The given axis is wrong, wherever the true one is.
  bool refutes_axis() const {
    const bool agrees_better = found_.chance_of_fluke < kNoChance && found_.gain > kBetterCorrelation;
    return axis_departs(kContradiction - kColumnBias) && (found_.is_trusted() || agrees_better);
  }
  /// No axis was found, but a whole turn is far from even about the given one.
  bool is_lopsided() const { return !found_.is_trusted() && found_.given_imbalance > kLopsided; }
  bool refutes_stated_axis() const {
    const bool is_clear =
        found_.chance_of_fluke < kNoChance / 1000 && found_.gain > kClearGain * (1 - found_.correlation);
    return found_.is_trusted() && is_clear && refutes_axis();
  }
  bool refutes_roll() const { return found_.is_trusted() && roll_departs(kContradiction); }

 private:
  const AxisEstimate& found_;
  /// On a helix, opposite rays share a line only roughly.
  bool rises_;
  double pixel_, column_off_, roll_off_;
  /// The pixels by which a degree of roll moves the axis in the first row.
  double lever_;
};

/// Whether a quick look leaves nothing for a thorough one.
bool settles(const Trial& trial, const AxisEstimate& quick) {
  const Verdict verdict(trial, quick);
  if (quick.sense == Sense::reversed) return false;
  if (!trial.is_open("geometry.roll_deg") && verdict.refutes_roll()) return false;
  if (trial.is_open("geometry.axis_column")) return verdict.is_fine();
  return !verdict.refutes_stated_axis() && (verdict.is_fine() || !verdict.roll_departs());
}

bool asks_for_axis(const ConfiguredScan& scan) {
  return scan.value_of("geometry.axis_column") == "auto" || scan.value_of("geometry.roll_deg") == "auto";
}

std::string thousandths(double value) { return fmt::format("{:.3f}", value); }

Finding unsure_axis(const AxisEstimate& found) {
  const std::string near = found.axis_found ? fmt::format(" may lie near column {:.1f}, but", found.axis_column) : "";
  return {.kind = Fault::axis,
          .message = fmt::format(
              "the axis{} is not known: {}. Give geometry.axis_column a number; preview --sweep helps to find it", near,
              found.doubt)};
}

/// Sets what is open, and returns what is wrong with the rest.
Findings settle(Trial& trial, const AxisFinder& finder, AxisEstimate found) {
  const Trial before = trial;  // the finder refers to it
  const bool wants_axis = trial.scan().value_of("geometry.axis_column") == "auto";
  const bool wants_roll = trial.scan().value_of("geometry.roll_deg") == "auto";
  const bool axis_is_open = trial.is_open("geometry.axis_column");
  const bool roll_is_open = trial.is_open("geometry.roll_deg");
  const Verdict verdict(trial, found);
  Findings findings;

  const bool axis_fits = axis_is_open ? found.is_trusted() || wants_axis : !verdict.axis_departs(kContradiction);
  if (found.sense == Sense::reversed && (wants_axis || (axis_fits && found.is_trusted()) || verdict.confirms_axis())) {
    trial.take(by_negated_angles(trial));
  }
  const bool takes_roll =
      roll_is_open && found.roll_found && (wants_roll || (axis_fits && found.is_trusted() && verdict.roll_departs()));
  if (takes_roll) {
    trial.take({.kind = Fault::roll,
                .keys = {{"geometry.roll_deg", thousandths(found.roll_deg)}},
                .message = fmt::format("the detector is rolled by {:.3f} +- {:.3f} degrees", found.roll_deg,
                                       found.roll_error_deg)});
  } else if (!roll_is_open && verdict.refutes_roll()) {
    findings.push_back(
        {.kind = Fault::roll,
         .message = fmt::format(
             "the views show a roll of {:.2f} degrees, and not the stated one. Correct geometry.roll_deg, or remove it",
             found.roll_deg)});
  }

  if (!axis_is_open) {
    if (!verdict.refutes_stated_axis()) return findings;
    findings.push_back({.kind = Fault::axis,
                        .message = fmt::format("the views show the axis near column {:.2f}, and not at the stated one. "
                                               "Correct geometry.axis_column, or remove it",
                                               found.axis_column)});
    return findings;
  }
  if (!verdict.is_precise() && (wants_axis || verdict.refutes_axis() || verdict.is_lopsided()))
    findings.push_back(unsure_axis(found));
  if (!found.axis_found || !(wants_axis || verdict.refutes_axis() || (found.is_trusted() && verdict.axis_departs())))
    return findings;
  if (verdict.roll_moves_axis() && !takes_roll && findings.empty())
    found.axis_column = finder.column_without_roll(found);
  trial.take({.kind = Fault::axis,
              .keys = {{"geometry.axis_column", thousandths(found.axis_column)}},
              .message = fmt::format("the axis lies at column {:.3f} +- {:.3f}", found.axis_column, found.axis_error)});
  return findings;
}

}  // namespace

Cure by_negated_angles(const Trial& trial) {
  return {.kind = Fault::sense,
          .keys = {{"geometry.angles_deg", trial.scan().angles_times(-1)}},
          .message = "the sample turns the other way than angles_deg says, so the angles are negated"};
}

Findings cure_axis_quickly(Trial& trial, bool& is_settled) {
  is_settled = !asks_for_axis(trial.scan()) && settles(trial, trial.axis());
  return settle(trial, trial.axis_finder(), trial.axis());
}

Findings cure_axis(Trial& trial) {
  const ConfiguredScan& scan = trial.scan();
  if (!scan.circular) return {};
  const bool is_asked = asks_for_axis(scan);
  if (!is_asked && settles(trial, trial.axis())) return settle(trial, trial.axis_finder(), trial.axis());
  trial.drop_axis_finder();
  const Trial before = trial;
  const AxisFinder finder(before.prepared(), *scan.circular, is_asked ? kThoroughSampling : kLeanSampling,
                          trial.observer());
  return settle(trial, finder, finder.find({}));
}

}  // namespace tomonest
