#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/estimation/rise.hpp"
#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {

// What a config states, and the views cannot bear out.

void find_radians(const Evidence& evidence, Findings& findings) {
  Series angles_deg = evidence.turning.angles;
  for (double& angle : angles_deg) angle = degrees(angle);
  if (!looks_like_radians(angles_deg)) return;
  const auto [low, high] = std::ranges::minmax(angles_deg);
  findings.push_back({.kind = Fault::radians,
                      .message = fmt::format("the angles span only {:.3g} degrees; are they in radians? Give "
                                             "geometry.angles_deg in degrees",
                                             high - low)});
}

void find_reversed_helix(const Evidence& evidence, Findings& findings) {
  if (!evidence.turning.helical || evidence.sound.empty()) return;
  const auto binning = static_cast<double>(evidence.corrections.binning);
  const Range views{evidence.sound.front(), evidence.sound.back() + 1};
  const Series rises = series_of(views, [&](Index view) { return evidence.turning.rises[view] / binning; });
  if (rise_in_images(evidence.source, evidence.calibration.host_rules(), rises, views.begin) != Rise::reversed) return;
  findings.push_back({.kind = Fault::helix,
                      .message = "the sample moves along the rows the other way than the helix says; negate "
                                 "helix_mm_per_turn, or flip the rows"});
}

void find_folded_hardening(const Evidence& evidence, Findings& findings) {
  const PixelRules& rules = evidence.calibration.layout;
  const Thumbnails& thumbnails = evidence.thumbnails;
  if (rules.terms == 0 || evidence.sound.empty()) return;
  Series sample;
  for (const Index i : spread_views(std::ssize(evidence.sound) * thumbnails.size(), 100'003))
    sample.push_back(evidence.attenuation(thumbnails.at(evidence.sound[i / thumbnails.size()])[i % thumbnails.size()]));
  constexpr int kSteps = 100;
  const auto step = static_cast<float>(quantile(sample, 0.999) / kSteps);
  const auto rise = [&](int i) {
    return rules.hardened(static_cast<float>(i + 1) * step) - rules.hardened(static_cast<float>(i) * step);
  };
  for (int i = 1; i < kSteps; ++i) {
    if (!(rise(i) * rise(0) < 0)) continue;
    findings.push_back(
        {.kind = Fault::folded_hardening,
         .message = fmt::format("corrections.beam_hardening turns back at a line integral of {:.3g}, and the "
                                "scan's reach {:.3g}, so thick parts would count as thin ones. Take "
                                "smaller coefficients",
                                static_cast<float>(i) * step, kSteps * step)});
    return;
  }
}

}  // namespace tomonest
