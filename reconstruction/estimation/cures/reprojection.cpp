#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/estimation/cures/steps.hpp"

namespace tomonest {
namespace {

/// In the job's pixels. A departure from what is stated spoils the volume from here on. Opposite rays know the axis and
/// the roll better than this, if they know them at all.
constexpr double kSpoilingDeparture = 1;

constexpr const char* kShiftsKey = "geometry.shifts";

/// One number of the detector's place.
struct PlaceKey {
  motion::Freedom freedom;
  Fault kind;
  const char* key;
  /// For a message, with the value and its error.
  const char* sentence;
};

constexpr std::array kPlaceKeys{
    PlaceKey{motion::kAxis, Fault::axis, "geometry.axis_column", "the axis lies at column {:.3f} +- {:.3f}"},
    PlaceKey{motion::kRoll, Fault::roll, "geometry.roll_deg", "the detector is rolled by {:.3f} +- {:.3f} degrees"},
    PlaceKey{motion::kCentralRow, Fault::central_row, "geometry.central_row",
             "the source is level with row {:.2f} +- {:.2f}"},
    PlaceKey{motion::kSlant, Fault::slant, "geometry.detector_slant_deg",
             "the detector is slanted by {:.2f} +- {:.2f} degrees"}};

double value_in(const CircularGeometry& geometry, motion::Freedom freedom) {
  switch (freedom) {
    case motion::kAxis: return geometry.axis_column.value();
    case motion::kRoll: return geometry.roll_deg;
    case motion::kCentralRow: return geometry.central_row.value();
    default: return geometry.detector_slant_deg;
  }
}

std::string describe_motion(const motion::Estimate& found) {
  const std::array<std::pair<motion::Freedom, const char*>, motion::kViewFreedoms> ways{
      {{motion::kAcross, "{:.2f} across"},
       {motion::kUp, "{:.2f} up"},
       {motion::kTurn, "{:.2f} by turning"},
       {motion::kTip, "{:.2f} by tipping"},
       {motion::kZoom, "{:.2f} by growing"}}};
  std::vector<std::string> parts;
  for (const auto& [freedom, words] : ways) {
    if (found.proven[freedom]) parts.push_back(fmt::format(fmt::runtime(words), found.sizes[freedom]));
  }
  return fmt::format("the picture moves during the scan, in pixels RMS: {}", fmt::join(parts, ", "));
}

double size_of_cure(const motion::Estimate& found, Fault kind) {
  const auto* place = std::ranges::find(kPlaceKeys, kind, &PlaceKey::kind);
  if (place != kPlaceKeys.end()) return found.sizes[place->freedom];
  return *std::max_element(found.sizes.begin(), found.sizes.begin() + motion::kViewFreedoms);
}

}  // namespace

motion::Question question_of(const Trial& trial) {
  const auto is_auto = [&](const char* key) { return trial.scan().value_of(key) == "auto"; };
  motion::Question question{
      .keeps_axis = !trial.was_open("geometry.axis_column"),
      .keeps_roll = !trial.was_open("geometry.roll_deg"),
      .is_thorough = is_auto(kShiftsKey) || is_auto("geometry.central_row") || is_auto("geometry.detector_slant_deg")};
  if (!trial.is_open(kShiftsKey) && trial.scan().circular->shifts.empty()) {
    const bool places = trial.is_open("geometry.central_row") || trial.is_open("geometry.detector_slant_deg");
    question.sought = places ? motion::kOfDetector : motion::Freedoms();
  }
  // The shifts would make up for a value that the user is trying out.
  if (trial.held_key().starts_with("geometry.")) question.sought.reset();
  return question;
}

motion::Estimate estimate_of(const Trial& trial, const motion::Question& question) {
  const CircularGeometry& stated = *trial.scan().circular;
  motion::Estimate first = motion::estimate(trial.prepared(), stated, question, trial.observer());
  if (!first.lead) return first;
  const std::optional<Trial> led =
      trial.changed_by({.kind = Fault::axis,
                        .keys = {{"geometry.axis_column", fmt::to_string(first.lead->axis_column)},
                                 {"geometry.roll_deg", fmt::to_string(first.lead->roll_deg)}}});
  if (!led) return first;
  motion::Estimate second = motion::estimate(led->prepared(), *led->scan().circular, question, trial.observer());
  if (!second.moves()) return first;
  if (!question.keeps_axis) second.proven.set(motion::kAxis);
  if (first.lead->roll_deg != stated.roll_deg) second.proven.set(motion::kRoll);
  return second;
}

Cures cures_of(const motion::Estimate& found, const ConfiguredScan& scan) {
  const bool only_axis = (found.proven & ~motion::set_of({motion::kAxis, motion::kRoll})).none();
  if (only_axis && std::max(found.sizes[motion::kAxis], found.sizes[motion::kRoll]) < kSpoilingDeparture) return {};
  Cures cures;
  for (const auto& [freedom, kind, key, sentence] : kPlaceKeys) {
    if (!found.proven[freedom] && !(freedom == motion::kAxis && found.sizes[freedom] > 0)) continue;
    const double value = value_in(found.geometry, freedom);
    cures.push_back({.kind = kind,
                     .keys = {{key, fmt::format("{:.3f}", value)}},
                     .message = fmt::format(fmt::runtime(sentence), value, found.errors[freedom])});
  }
  if (found.moves()) {
    cures.push_back({.kind = Fault::motion,
                     .keys = {{kShiftsKey, scan.shifts_value(shift_rows_of(found.geometry))}},
                     .message = describe_motion(found)});
  }
  return cures;
}

Findings cure_by_reprojection(Trial& trial, const motion::Estimate& found, Findings of_axis) {
  const Cures cures = cures_of(found, trial.scan());
  if (cures.empty()) return of_axis;
  Findings findings;
  for (const Cure& cure : cures) {
    if (trial.revise(cure)) continue;
    const std::string& key = cure.keys[0].first;
    const bool spoils = size_of_cure(found, cure.kind) > kSpoilingDeparture;
    if (trial.was_open(key)) {
      findings.push_back(
          {.kind = cure.kind,
           .message = cure.message + ". That takes the axis off the detector in some views, so it is not undone",
           .spoils = spoils});
    } else if (spoils || cure.kind == Fault::motion) {
      findings.push_back(
          {.kind = cure.kind,
           .message = fmt::format("{}, which is not what {} states. Correct that key, or remove it", cure.message, key),
           .spoils = spoils});
    }
  }
  // A fit that starts from a false place may stay there, so opposite rays must lose their suspicion.
  const auto doubt = std::ranges::find(of_axis, Fault::axis, &Finding::kind);
  if (doubt != of_axis.end() && trial.was_open("geometry.axis_column") && trial.axis().is_suspect)
    findings.push_back(*doubt);
  trial.drop_axis_finder();
  return findings;
}

}  // namespace tomonest
