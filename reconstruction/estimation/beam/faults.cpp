#include "reconstruction/estimation/beam/faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/estimation/beam/hardening.hpp"
#include "reconstruction/estimation/beam/streaks.hpp"

namespace tomonest::beam {
namespace {

// The proof of metal, as in StreakPattern.
constexpr double kLeastCorrelation = 0.7;
constexpr double kLeastStreaks = 0.02;
/// With more of the scan bridged, small details are lost. Only strong streaks are worth that.
constexpr double kMostBridged = 0.5;
constexpr double kStrongStreaks = 0.15;
/// With a shorter arc, a bridge hides what no other view shows.
constexpr double kLeastArcForMetalDeg = 175;

/// So that its text gives the same bytes.
double to_five_digits(double value) { return std::stod(fmt::format("{:.5g}", value)); }

bool is_proven(const Streaks& streaks) {
  return std::ranges::any_of(streaks.patterns, [](const StreakPattern& pattern) {
    return pattern.correlation >= kLeastCorrelation && pattern.size >= kLeastStreaks && pattern.support.is_clear();
  });
}

class Search {
 public:
  Search(const PreparedScan& scan, const FieldOfView& field, Question question, const Observer& observer)
      : scan_(scan), field_(field), question_(question), observer_(observer) {}

  Faults run() {
    const double stated = scan_.corrections().metal_per_mm;
    const bool seeks_metal =
        question_.metal && !field_.orbit.is_laminography() && field_.redundancy.arc_deg >= kLeastArcForMetalDeg;
    fit_curve(scan_, field_, scan_.survey().usual_peak, Premise::none);
    if (!seeks_metal && (stated == 0 || question_.curve == CurveSearch::none)) return result();

    const Miniature miniature(scan_, field_, observer_);
    std::optional<DenseParts> dense = stated > 0 ? std::nullopt : find_dense_parts(miniature, {0, 1}, observer_);
    // The bright corners of a hardened casting are no metal.
    if (dense && !hardening_.polynomial.empty() && !find_dense_parts(miniature, hardening_.polynomial, observer_))
      dense.reset();
    if (!dense && stated == 0) return result();
    const std::optional<Streaks> streaks = measure_streaks(miniature, dense ? dense->threshold() : stated, observer_);
    if (!streaks || (dense && !needs_bridges(*streaks))) return result();

    // The curve is for the body, whose hardening is far weaker than the metal's.
    const bool is_broad = is_proven(*streaks) || !hardening_.polynomial.empty();
    const ArraySource bridged = miniature.source_of(streaks->bridged);
    fit_curve({bridged, miniature.scan, miniature.corrections}, miniature.field, scan_.survey().peak,
              is_broad ? Premise::broad_spectrum : Premise::none);
    Faults faults = result();
    if (!dense) return faults;
    const double dilution = dilution_of(*dense, miniature, scan_, field_, observer_);
    if (!faults.polynomial.empty()) dense = find_dense_parts(miniature, faults.polynomial, observer_).value_or(*dense);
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

 private:
  /// A proven curve proves the spectrum that the streaks come from.
  bool needs_bridges(const Streaks& streaks) const {
    if (streaks.bridged_share > kMostBridged) return is_proven(streaks) && streaks.size > kStrongStreaks;
    return is_proven(streaks) || (!hardening_.polynomial.empty() && streaks.size >= kLeastStreaks);
  }

  void fit_curve(const PreparedScan& scan, const FieldOfView& field, double peak, Premise premise) {
    if (question_.curve == CurveSearch::none) return;
    if (question_.curve == CurveSearch::uniform) premise = Premise::uniform_sample;
    hardening_ = find_hardening(scan, field, premise, peak, observer_);
    for (double& term : hardening_.polynomial) term = to_five_digits(term);
  }

  Faults result() const {
    if (hardening_.polynomial.empty()) return {.advice = hardening_.message};
    const std::string value = fmt::format("[{}]", fmt::join(hardening_.polynomial, ", "));
    return {.polynomial = hardening_.polynomial,
            .cures = {{.kind = Fault::hardening,
                       .keys = {{"corrections.beam_hardening", value}},
                       .message = hardening_.message}}};
  }

  const PreparedScan& scan_;
  const FieldOfView& field_;
  Question question_;
  const Observer& observer_;
  Hardened hardening_;
};

}  // namespace

Faults find_faults(const PreparedScan& scan, Redundancy redundancy, Question question, const Observer& observer) {
  if (!question.asks_anything()) return {};
  FieldOfView field;
  try {
    field = field_of_view(scan.full(), scan.corrections(), {}, redundancy);
  } catch (const InputError& error) {
    if (question.curve != CurveSearch::uniform) return {};
    throw InputError("corrections.beam_hardening", fmt::format("uniform needs whole slices, but {}", error.what()));
  }
  return Search(scan, field, question, observer).run();
}

}  // namespace tomonest::beam
