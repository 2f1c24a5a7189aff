#include "reconstruction/estimation/examination.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/estimation/cures/steps.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

/// Takes the cures that the inspection offers for findings that are `wanted`, for as long as each ends its finding.
template <class Wanted>
void cure_findings(Trial& trial, const Wanted& wanted) {
  // Each round can uncover what the last one's fault had hidden.
  constexpr int kMostRounds = 8;
  std::vector<Fault> failed;
  for (int round = 0; round < kMostRounds; ++round) {
    const Findings& findings = trial.inspection().findings;
    const auto next = std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.cure && wanted(finding) && std::ranges::count(failed, finding.kind) == 0;
    });
    if (next == findings.end()) return;
    const std::optional<Trial> cured = trial.with(*next->cure);
    // Frames that are left out are gone for certain, though others may then stand out.
    if (cured && (leaves_frames_out(*next->cure) || !cured->finds(next->kind))) {
      trial = *cured;
    } else {
      failed.push_back(next->kind);
    }
  }
}

bool is_of_repeats(const Finding& finding) { return finding.kind == Fault::repeated_views; }
bool is_of_frames(const Finding& finding) { return leaves_frames_out(*finding.cure) && !is_of_repeats(finding); }

void cure_frames(Trial& trial) {
  cure_findings(trial, [](const Finding& finding) { return is_of_frames(finding) && finding.spoils; });
  // Flats that differ a little may each be right at their own time.
  cure_drifting_flats(trial);
  cure_findings(trial, is_of_frames);
}

void cure_lighting(Trial& trial) {
  // A white level that the user has stated is not overruled by the air.
  const bool is_contradicted = trial.request().corrections.white_level && trial.finds(Fault::air_level);
  const bool has_air = trial.request().corrections.air.has_value();
  cure_findings(trial, [&](const Finding& finding) {
    const bool is_of_air = finding.kind == Fault::air_level || finding.kind == Fault::air_drift;
    return !is_of_air || !(is_contradicted || has_air);
  });
}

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
    return {.cures = trial.cures(), .inspection = {.findings = scan.doubts}};
  }
  cure_frames(trial);
  cure_pixels(trial);
  // Between two views with zingers, some without would have seemed to stand still.
  cure_findings(trial, is_of_repeats);
  cure_radians(trial);
  const bool is_upright = cure_orientation(trial);
  Findings of_geometry = cure_axis(trial);
  cure_tilt(trial);

  const std::size_t before = trial.cures().size();
  cure_lighting(trial);
  // Slits can hide the axis.
  if (!of_geometry.empty() && trial.cures().size() > before) of_geometry = cure_axis(trial);
  Inspection inspection = trial.inspection();
  // A stripe that starts looks like a jump, unless it is to be removed.
  if (cure_rings(trial) && !inspection.findings.empty()) inspection = trial.inspection();

  Findings& findings = inspection.findings;
  // A wide plate may seem to move up and down in upright images too.
  if (is_upright) std::erase_if(findings, [](const Finding& finding) { return finding.kind == Fault::transposed; });
  const bool has_angles = std::ranges::count(findings, Fault::radians, &Finding::kind) == 0;
  for (const Findings& more : {scan.doubts, of_geometry, has_angles ? choose_method(trial) : Findings{}})
    findings.insert(findings.end(), more.begin(), more.end());
  add_unusable_pixels(trial, findings);
  return {.cures = trial.cures(), .inspection = std::move(inspection)};
}

}  // namespace tomonest
