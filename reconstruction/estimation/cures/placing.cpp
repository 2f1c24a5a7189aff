#include "reconstruction/estimation/cures/placing.hpp"

#include <algorithm>

#include "reconstruction/estimation/cures/pixels.hpp"
#include "reconstruction/estimation/cures/steps.hpp"

namespace tomonest {
namespace {

bool has_cure(const Trial& trial, Fault kind) { return std::ranges::count(trial.cures(), kind, &Cure::kind) > 0; }

/// An inspection does not look for these faults among views that are shifted.
bool needs_still_views(const Finding& finding) {
  constexpr std::array kKinds{Fault::jump, Fault::not_closed, Fault::turns_differ, Fault::transposed, Fault::sinograms};
  return std::ranges::count(kKinds, finding.kind) > 0;
}

/// What follows once opposite rays have had their say. Returns whether the lighting has changed.
bool cure_tilt_and_lighting(Trial& trial) {
  cure_tilt(trial);
  const std::size_t before = trial.cures().size();
  cure_lighting(trial);
  trial.drop_axis_finder();
  return trial.cures().size() > before;
}

motion::Estimate estimate_what_is_open(const Trial& trial) {
  if (trial.finds(Fault::radians)) return {};
  const motion::Question question = question_of(trial);
  // Hardening makes views inconsistent too, and would send a still scan through the whole search.
  return estimate_of(question.sought.any() ? without_hardening(trial) : trial, question);
}

/// For the purpose of a search for motion.
bool are_alike(const Trial& a, const Trial& b) {
  const auto kinds = [](const Trial& trial) {
    std::vector<Fault> all;
    for (const Cure& cure : trial.cures()) {
      if (cure.kind != Fault::axis && cure.kind != Fault::roll) all.push_back(cure.kind);
    }
    return all;
  };
  const auto axis = [](const Trial& trial) {
    return trial.scan().circular->axis_column_in(trial.request().scan.columns);
  };
  return kinds(a) == kinds(b) && std::abs(axis(a) - axis(b)) < static_cast<double>(a.request().corrections.binning);
}

/// A close look at opposite rays takes long where the views move, and tells nothing there. So motion is sought after a
/// quick one.
Placed place_as_turned(const Trial& oriented) {
  Placed placed{.trial = oriented};
  Trial& trial = placed.trial;
  if (!trial.scan().circular) {
    cure_lighting(trial);
    return placed;
  }
  bool is_settled = false;
  placed.findings = cure_axis_quickly(trial, is_settled);
  const bool is_relit = cure_tilt_and_lighting(trial);
  placed.estimate = estimate_what_is_open(trial);

  if (!placed.estimate.moves() && (!is_settled || (is_relit && !placed.findings.empty()))) {
    const Trial quick = std::exchange(trial, oriented);
    placed.findings = cure_axis(trial);
    // Slits can hide the axis.
    if (cure_tilt_and_lighting(trial) && !placed.findings.empty()) placed.findings = cure_axis(trial);
    if (placed.estimate.proven.any() || !are_alike(trial, quick)) placed.estimate = estimate_what_is_open(trial);
  }

  const Trial unmoved = trial;
  placed.findings = cure_by_reprojection(trial, placed.estimate, std::move(placed.findings));
  if (!has_cure(trial, Fault::motion)) return placed;
  // A small feature of a sample that leaps is missing from the next view, as a zinger is.
  if (has_cure(trial, Fault::zingers) && !find_zingers(trial.prepared())) trial.withdraw(Fault::zingers);
  // The signs of a wrong layout have kept the inspection from the lighting.
  cure_lighting(trial);
  for (const Finding& finding : unmoved.inspection().findings) {
    if (needs_still_views(finding) && !is_explained(finding, placed.estimate)) placed.findings.push_back(finding);
  }
  return placed;
}

/// The scan the other way round, if motion may have imitated the signs of that or hidden them.
std::optional<Trial> other_way_round(const Trial& given, const Placed& placed) {
  constexpr double kFarShare = 0.03;
  if (!placed.estimate.moves()) return std::nullopt;
  if (has_cure(placed.trial, Fault::transposed) && !has_cure(given, Fault::transposed)) return given;
  const double size = std::max(placed.estimate.sizes[motion::kAcross], placed.estimate.sizes[motion::kUp]);
  const bool moves_far = size > kFarShare * static_cast<double>(given.prepared().binned().columns);
  return moves_far || given.finds(Fault::transposed) ? transposed(given) : std::nullopt;
}

/// In a cone, motion also hides the sense of rotation from opposite rays, until it is undone.
std::optional<Trial> other_sense(const Trial& oriented, const Placed& placed) {
  const Trial& cured = placed.trial;
  if (!has_cure(cured, Fault::motion) || has_cure(cured, Fault::sense) || cured.scan().circular->beam != Beam::cone)
    return std::nullopt;
  // What the right sense leaves is noise, which is far less in all but a faint scan.
  constexpr double kWellExplained = 0.02;
  if (placed.estimate.misfit_left < kWellExplained || cured.axis().sense != Sense::reversed) return std::nullopt;
  return oriented.with(by_negated_angles(oriented));
}

}  // namespace

bool is_explained(const Finding& finding, const motion::Estimate& estimate) {
  constexpr double kNearlyNothing = 0.1;
  const bool is_of_layout = finding.kind == Fault::transposed || finding.kind == Fault::sinograms;
  return is_of_layout ? estimate.misfit_left < kNearlyNothing : estimate.ends_jumps;
}

bool Placed::overrules(const Finding& finding) const {
  // A wide plate may seem to move up and down in upright images too.
  return (is_upright && finding.kind == Fault::transposed) ||
         (has_cure(trial, Fault::motion) && needs_still_views(finding));
}

Placed place(const Trial& given) {
  Trial oriented = given;
  const bool is_upright = cure_orientation(oriented);
  Placed placed = place_as_turned(oriented);
  const auto try_instead = [&](const std::optional<Trial>& other) {
    // In doubt, a scan stays as it was given.
    constexpr double kFarBetter = 0.5;
    if (!other) return;
    Placed rival = place_as_turned(*other);
    const double margin = other->cures().size() > oriented.cures().size() ? kFarBetter : 1;
    if (!rival.estimate.moves() || rival.estimate.unexplained > margin * placed.estimate.unexplained) return;
    placed = std::move(rival);
    oriented = *other;
  };
  try_instead(other_way_round(given, placed));
  try_instead(other_sense(oriented, placed));
  placed.is_upright = is_upright;
  if (is_upright)
    std::erase_if(placed.findings, [](const Finding& finding) { return finding.kind == Fault::transposed; });
  return placed;
}

}  // namespace tomonest
