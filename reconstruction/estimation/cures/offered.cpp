// The cures that an inspection offers with its findings.
#include <algorithm>

#include "reconstruction/estimation/cures/steps.hpp"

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

}  // namespace

void cure_images(Trial& trial) {
  cure_frames(trial);
  cure_pixels(trial);
  // Between two views with zingers, some without would have seemed to stand still.
  cure_findings(trial, is_of_repeats);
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

}  // namespace tomonest
