#include "reconstruction/estimation/beam/faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/estimation/beam/dense_parts.hpp"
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

Faults find_curve(const PreparedScan& scan, Redundancy redundancy, CurveSearch search, const Observer& observer) {
  const std::optional<FieldOfView> field =
      search == CurveSearch::none ? std::nullopt : whole_field(scan, redundancy, search);
  if (!field) return {};
  const Premise premise = search == CurveSearch::uniform ? Premise::uniform_sample : Premise::none;
  return fitted_curve(scan, *field, premise, scan.survey().usual_peak, observer);
}

Faults with_metal(Faults curve, const PreparedScan& scan, Redundancy redundancy, Question question,
                  const Observer& observer) {
  const double stated = scan.corrections().metal_per_mm;
  if (!question.metal && (stated == 0 || question.curve == CurveSearch::none)) return curve;
  const std::optional<FieldOfView> field = whole_field(scan, redundancy, question.curve);
  if (!field || field->orbit.is_laminography() || field->redundancy.arc_deg < kLeastArcForMetalDeg) return curve;

  const Miniature miniature(scan, *field, observer);
  const bool has_curve = !curve.polynomial.empty();
  std::optional<DenseParts> dense = find_dense_parts(miniature, {0, 1}, observer);
  // The bright corners of a hardened casting are no metal.
  if (dense && has_curve && !find_dense_parts(miniature, curve.polynomial, observer)) dense.reset();
  const bool is_proven = dense && harden_the_beam(*dense, miniature, observer);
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
  const double dilution = dilution_of(*dense, miniature, scan, *field, observer);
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
  const Question question = question_in(scan.corrections());
  return with_metal(find_curve(scan, redundancy, question.curve, observer), scan, redundancy, question, observer);
}

}  // namespace tomonest::beam
