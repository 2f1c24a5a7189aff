#include "reconstruction/estimation/examination.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/estimation/beam/faults.hpp"
#include "reconstruction/estimation/cures/placing.hpp"
#include "reconstruction/estimation/cures/steps.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

void add_unusable_pixels(const Trial& trial, Findings& findings) {
  constexpr double kMostRepaired = 0.1;
  const Request& request = trial.request();
  const double share = trial.prepared().survey().repaired_share;
  const bool guesses = request.settings.method == Method::fbp && request.corrections.least_counts == 0;
  if (!guesses || request.corrections.values != Values::intensity || share <= kMostRepaired) return;
  findings.push_back(
      {.kind = Fault::unusable_pixels,
       .message = fmt::format("{:.0f}% of the pixels have no usable value, and would be guessed from their "
                              "neighbours. Check darks and flats, or use projections.crop",
                              100 * share)});
}

}  // namespace

Cure measure_offset(const ConfiguredScan& scan, const Observer& observer) {
  if (scan.request.corrections.values == Values::intensity)
    throw InputError("projections.offset", "offset applies to line integrals; for counts, give darks");
  const std::optional<Cure> cure =
      find_offset({scan.views(), scan.request.scan, scan.request.corrections, observer}, observer);
  if (!cure) throw InputError("projections.offset", "offset: auto finds no vacuum beside the sample; give a number");
  return *cure;
}

Examination examine_beam(const ConfiguredScan& scan, const Observer& observer) {
  const Request& request = scan.request;
  if (!beam::question_in(request.corrections).asks_anything()) return {};
  const PreparedScan prepared(scan.views(), request.scan, request.corrections, observer);
  beam::Faults faults = beam::find_faults(prepared, request.settings.redundancy, observer);
  return {.cures = std::move(faults.cures), .advice = std::move(faults.advice)};
}

GeometryExamination examine_geometry(const ConfiguredScan& scan, bool cures_images, Unknowns unknowns,
                                     const Observer& observer) {
  const std::string no_key;
  Trial trial(scan, no_key, observer);
  if (!scan.circular || !trial.follows_an_orbit()) return {};
  trial.prepared().require_usable();
  if (cures_images) {
    cure_images(trial);
    cure_lighting(trial);
  }
  motion::Question question = question_of(trial);
  question.keeps_axis = !unknowns.axis;
  question.keeps_roll = !unknowns.roll;
  question.is_thorough = true;
  motion::Estimate estimate = estimate_of(trial, question);
  // Shifts would make up for some of a wrong layout.
  const auto is_in_the_way = [&](const Finding& finding) {
    return finding.kind == Fault::transposed && !is_explained(finding, estimate);
  };
  if (estimate.moves() && std::ranges::any_of(trial.inspection().findings, is_in_the_way)) return {};
  Cures cures = cures_of(estimate, trial.scan());
  return {.estimate = std::move(estimate), .cures = std::move(cures)};
}

Examination examine(const ConfiguredScan& scan, const std::string& held_key, const Observer& observer) {
  Trial trial(scan, held_key, observer);
  trial.prepared().require_usable();
  if (scan.value_of("projections.offset") == "auto") trial.take(measure_offset(scan, observer));
  if (scan.circular && !trial.follows_an_orbit()) cure_axis_off_the_detector(trial);
  // With a crop, the middle column may be no place for the axis at all.
  if (scan.circular && !trial.follows_an_orbit()) cure_axis(trial);
  if (!trial.follows_an_orbit()) {
    const Request& request = trial.request();
    if (request.settings.method == Method::fbp)
      require_orbit(request.scan, request.corrections, request.settings.redundancy);
    cure_pixels(trial);
    cure_beam(trial);
    return {.cures = trial.cures(), .inspection = {.findings = scan.doubts}};
  }
  cure_images(trial);
  cure_radians(trial);
  const Placed placed = place(trial);
  trial = placed.trial;
  Inspection inspection = trial.inspection();
  // A stripe that starts looks like a jump, unless it is to be removed.
  if (cure_rings(trial) && !inspection.findings.empty()) inspection = trial.inspection();

  std::string advice = cure_beam(trial);

  Findings& findings = inspection.findings;
  std::erase_if(findings, [&](const Finding& finding) { return placed.overrules(finding); });
  const bool has_angles = std::ranges::count(findings, Fault::radians, &Finding::kind) == 0;
  for (const Findings& more : {scan.doubts, placed.findings, has_angles ? choose_method(trial) : Findings{}})
    findings.insert(findings.end(), more.begin(), more.end());
  add_unusable_pixels(trial, findings);
  return {.cures = trial.cures(), .inspection = std::move(inspection), .advice = std::move(advice)};
}

}  // namespace tomonest
