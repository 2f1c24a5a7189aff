#include <algorithm>

#include "reconstruction/estimation/cures/steps.hpp"

namespace tomonest {
namespace {

/// Correlations of opposite rays.
constexpr double kAgreesWell = 0.8;
constexpr double kNearlyAll = 0.9;
/// Transposed images must mirror so many times as much of what moves.
constexpr double kMoreMotion = 2.5;

bool may_be_transposed(const Trial& trial) {
  // These count the columns and the rows as they now are.
  const auto is_stated = [&](const char* key) { return !trial.scan().value_of(key).empty(); };
  if (!trial.scan().circular || trial.request().corrections.air || is_stated("projections.crop") ||
      !trial.scan().circular->shifts.empty())
    return false;
  return !trial.scan().circular->rises() && trial.scan().circular->tilt_deg == 0;
}

bool confirms_stated_axis(const Trial& trial) {
  const double stated = trial.scan().circular->axis_column_in(trial.request().scan.columns);
  return trial.axis().is_trusted() && std::abs(trial.axis().axis_column - stated) < 1;
}

bool agrees_far_better(const AxisEstimate& turned, const AxisEstimate& given) {
  // A part at mid-height is its own mirror image from top to bottom, but the rest of the picture is not.
  constexpr double kLeastKept = 0.75;
  const double to_beat = std::max(kMoreMotion * given.correlation_of_motion, std::min(given.correlation, kAgreesWell));
  return turned.is_trusted() && turned.is_by_motion && turned.correlation >= to_beat &&
         turned.correlation_of_all > kLeastKept * turned.correlation;
}

Cure by_transposing() {
  return {.kind = Fault::transposed,
          .keys = {{"projections.transpose", "true"}},
          .message = "the axis lies across the images, so they are transposed"};
}

}  // namespace

void cure_radians(Trial& trial) {
  if (!trial.scan().circular || !looks_like_radians(trial.scan().circular->angles_deg)) return;
  const std::optional<Trial> cured =
      trial.with({.kind = Fault::radians,
                  .keys = {{"geometry.angles_deg", trial.scan().angles_times(degrees(1))}},
                  .message = "opposite views agree if the angles are in radians, so they are taken as that"});
  constexpr double kMostlyAgrees = 0.5;
  if (cured && cured->axis().axis_found && cured->axis().correlation > kMostlyAgrees) trial = *cured;
}

std::optional<Trial> transposed(const Trial& trial) {
  return may_be_transposed(trial) ? trial.with(by_transposing()) : std::nullopt;
}

void cure_axis_off_the_detector(Trial& trial) {
  const std::optional<Trial> cured = transposed(trial);
  if (cured && cured->follows_an_orbit() && confirms_stated_axis(*cured)) trial = *cured;
}

bool cure_orientation(Trial& trial) {
  if (!may_be_transposed(trial)) return false;
  const AxisEstimate& given = trial.axis();
  const bool moves_up_and_down = trial.finds(Fault::transposed);
  if (given.is_by_motion && given.correlation > kNearlyAll) return true;
  if (given.is_trusted() && (given.is_by_motion || !moves_up_and_down)) return true;
  const std::optional<Trial> cured = trial.with(by_transposing());
  if (!cured) return false;
  if (cured->finds(Fault::transposed)) return true;
  const AxisEstimate& turned = cured->axis();
  if (!moves_up_and_down) {
    const bool axis_fits = trial.is_open("geometry.axis_column") || confirms_stated_axis(*cured);
    if (axis_fits && agrees_far_better(turned, given)) trial = *cured;
    return true;
  }
  if (given.is_by_motion && turned.correlation <= given.correlation) return true;
  // The sample of a half fan seems to move up and down too.
  if (kMoreMotion * given.correlation_of_motion > std::max(turned.correlation, kAgreesWell / 2)) return false;
  trial = *cured;
  return true;
}

}  // namespace tomonest
