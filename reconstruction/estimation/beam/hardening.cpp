#include "reconstruction/estimation/beam/hardening.hpp"

#include <fmt/format.h>

#include "reconstruction/estimation/beam/consistency.hpp"
#include "reconstruction/estimation/beam/evenness.hpp"

namespace tomonest::beam {
namespace {

/// Of the level: the RMS shading that a curve must take away to be worth changing the volume.
constexpr double kLeastShading = 0.008;
/// The share of the unevenness that may be left: if the views' support is beyond doubt, and otherwise. A sample that is
/// truly uneven seldom follows a curve so closely.
constexpr double kMostLeftIfSure = 0.8;
constexpr double kMostLeft = 0.35;
/// In standard errors. The second explains over half of the views' inconsistency.
constexpr double kClearSupport = 5;
constexpr double kSureSupport = 20;
/// In standard errors too. A round sample leaves the share to noise, and does not come so near to 0.
constexpr double kSureRefutal = 10;
/// Scatter asks for less than the whole curve. Views that ask for far more have some other fault.
constexpr double kLeastShare = 0.5;
constexpr double kMostShare = 2;

enum class Verdict { refuted, open, consistent, empty_holes };

Verdict judge(const EvenCurve& fit, const Support& support) {
  const double left = fit.unevenness.after / fit.unevenness.before;
  const double most_left = support.share > kSureSupport * support.error ? kMostLeftIfSure : kMostLeft;
  if (support.share > std::max(kLeastShare, kClearSupport * support.error) && support.share < kMostShare &&
      left < most_left)
    return Verdict::consistent;
  if (left >= kMostLeft) return Verdict::refuted;
  if (fit.empties_holes()) return Verdict::empty_holes;
  return std::abs(support.share) + kSureRefutal * support.error < kLeastShare ? Verdict::refuted : Verdict::open;
}

}  // namespace

Hardened find_hardening(const PreparedScan& scan, const FieldOfView& field, Premise premise, double peak,
                        const Observer& observer) {
  // The sections and the survey may have missed the thickest rays.
  constexpr double kSpare = 1.1;
  const std::vector<Section> sections = cut_sections(scan, field, observer);
  if (sections.empty() && premise == Premise::uniform_sample) {
    throw InputError("corrections.beam_hardening",
                     "uniform needs a slice whose every ray is measured: an upright axis, half a turn plus the fan "
                     "angle in 24 views or more, and a sample within the field. Give the coefficients instead");
  }
  const std::optional<EvenCurve> fit = sections.empty() ? std::nullopt : fit_even_curve(sections, kSpare * peak);
  if (!fit) return {};
  const auto [before, after] = fit->unevenness;
  if (!(before * before - after * after > kLeastShading * kLeastShading)) return {};

  std::string proof = "the sample is stated to be uniform";
  if (premise != Premise::uniform_sample) {
    const Verdict verdict = judge(*fit, support_for(fit->curve, sections));
    if (verdict == Verdict::refuted) return {};
    if (verdict == Verdict::open && premise == Premise::none) {
      return {.message = fmt::format("the sample is lighter inside, by {:.1f}% RMS. If it is of one material, that is "
                                     "beam hardening: set corrections.beam_hardening: uniform",
                                     100 * before)};
    }
    proof = verdict == Verdict::consistent    ? "the views then agree with one another"
            : verdict == Verdict::empty_holes ? "its holes are then empty"
                                              : "the metal proves a broad spectrum";
  }
  std::vector<double> polynomial{0};
  for (int power = 0; power < kPowers && fit->emptying[power] != 0; ++power) polynomial.push_back(fit->emptying[power]);
  return {.polynomial = std::move(polynomial),
          .message = fmt::format("beam hardening shades the sample by {:.1f}%. A curve leaves {:.1f}%, and {}",
                                 100 * before, 100 * after, proof)};
}

}  // namespace tomonest::beam
