#include "reconstruction/estimation/beam/faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/estimation/beam/hardening.hpp"
#include "reconstruction/estimation/beam/streaks.hpp"

namespace tomonest::beam {
namespace {

/// As a share of the sample's level. Weaker ones are not worth a cure.
constexpr double kLeastStreaks = 0.02;
/// With more of the scan bridged, small details are lost. Only strong streaks are worth that.
constexpr double kMostBridged = 0.5;
constexpr double kStrongStreaks = 0.25;
/// With a shorter arc, a bridge hides what no other view shows.
constexpr double kLeastArcForMetalDeg = 175;

/// So that its text gives the same bytes.
double to_five_digits(double value) { return std::stod(fmt::format("{:.5g}", value)); }

Faults fitted_curve(const PreparedScan& scan, const FieldOfView& field, Premise premise, double peak,
                    const Observer& observer) {
  Hardened found = find_hardening(scan, field, premise, peak, observer);
  if (found.polynomial.empty()) return {.advice = found.message};
  for (double& term : found.polynomial) term = to_five_digits(term);
  const std::string value = fmt::format("[{}]", fmt::join(found.polynomial, ", "));
  return {
      .polynomial = found.polynomial,
      .cures = {{.kind = Fault::hardening, .keys = {{"corrections.beam_hardening", value}}, .message = found.message}}};
}

bool needs_bridges(const Streaks& streaks, bool are_proven) {
  return streaks.bridged_share > kMostBridged ? are_proven && streaks.size > kStrongStreaks
                                              : streaks.size > kLeastStreaks;
}

/// Nothing for views that follow no orbit.
std::optional<FieldOfView> whole_field(const PreparedScan& scan, Redundancy redundancy, CurveSearch search) {
  try {
    return field_of_view(scan.full(), scan.corrections(), {}, redundancy);
  } catch (const InputError& error) {
    if (search != CurveSearch::uniform) return std::nullopt;
    throw InputError("corrections.beam_hardening", fmt::format("uniform needs whole slices, but {}", error.what()));
  }
}

}  // namespace

Evidence gather_evidence(const PreparedScan& scan, Redundancy redundancy, Question question, const Observer& observer) {
  Evidence evidence{.question = question};
  const std::optional<FieldOfView> field =
      question.asks_anything() ? whole_field(scan, redundancy, question.curve) : std::nullopt;
  if (!field) return evidence;
  const auto look_for_a_curve = [&] {
    if (question.curve == CurveSearch::none) return;
    const Premise premise = question.curve == CurveSearch::uniform ? Premise::uniform_sample : Premise::none;
    evidence.curve = fitted_curve(scan, *field, premise, scan.survey().usual_peak, observer);
  };
  const auto look_for_metal = [&] {
    if (!question.metal && scan.corrections().metal_per_mm == 0) return;
    if (field->orbit.is_laminography() || field->redundancy.arc_deg < kLeastArcForMetalDeg) return;
    evidence.miniature = std::make_shared<Miniature>(scan, *field, observer);
    evidence.dense = find_dense_parts(*evidence.miniature, {0, 1}, observer);
    evidence.dense_parts_harden = evidence.dense && harden_the_beam(*evidence.dense, *evidence.miniature, observer);
  };
  // Neither keeps all threads busy.
  parallel_lanes(2, std::min(thread_count(), 2),
                 [&](Index i, int /*lane*/) { i == 0 ? look_for_a_curve() : look_for_metal(); });
  return evidence;
}

Faults faults_in(const Evidence& evidence, const PreparedScan& scan, const Observer& observer) {
  const Faults& curve = evidence.curve;
  if (!evidence.miniature) return curve;
  const Miniature& miniature = *evidence.miniature;
  const Question question = evidence.question;
  const double stated = scan.corrections().metal_per_mm;
  const bool has_curve = !curve.polynomial.empty();
  std::optional<DenseParts> dense = evidence.dense;
  // The bright corners of a hardened casting are no metal.
  if (dense && has_curve && !find_dense_parts(miniature, curve.polynomial, observer)) dense.reset();
  const bool is_proven = dense && evidence.dense_parts_harden;
  // A curve proves the spectrum too.
  const bool is_broad = is_proven || has_curve;
  if (stated > 0 || !is_broad) dense.reset();
  if (stated == 0 && !dense) return curve;
  const std::optional<Streaks> streaks = measure_streaks(miniature, dense ? dense->threshold() : stated, observer);
  if (!streaks || (dense && !needs_bridges(*streaks, is_proven))) return curve;

  Faults faults;
  if (question.curve != CurveSearch::none) {
    // The curve is for the body, whose hardening is far weaker than the metal's.
    const ArraySource bridged = miniature.source_of(streaks->bridged);
    const Premise premise = question.curve == CurveSearch::uniform ? Premise::uniform_sample
                            : is_broad                             ? Premise::broad_spectrum
                                                                   : Premise::none;
    faults = fitted_curve({bridged, miniature.scan, miniature.corrections}, miniature.field, premise,
                          scan.survey().peak, observer);
  }
  if (!dense) return faults;
  const double dilution = dilution_of(*dense, miniature, scan, observer);
  if (!faults.polynomial.empty()) dense = find_dense_parts(miniature, faults.polynomial, observer).value_or(*dense);
  dense->top *= dilution;
  faults.metal_per_mm = to_five_digits(dense->threshold());
  faults.cures.push_back(
      {.kind = Fault::metal,
       .keys = {{"corrections.metal", fmt::format("{}", faults.metal_per_mm)}},
       .message = fmt::format("metal leaves streaks of {:.0f}% in the material about it. The rays through it are "
                              "replaced, and it is put back",
                              100 * streaks->size)});
  return faults;
}

Faults find_faults(const PreparedScan& scan, Redundancy redundancy, const Observer& observer) {
  return faults_in(gather_evidence(scan, redundancy, question_in(scan.corrections()), observer), scan, observer);
}

}  // namespace tomonest::beam
