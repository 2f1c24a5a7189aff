#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reconstruction/estimation/inspection/air.hpp"

namespace tomonest {
namespace {

/// A cylinder that is 2.3 times as wide as the field keeps this share of its thickness from three quarters of the way
/// out to the edge. Beyond that, an error of 1% in the share costs over 5% of the level.
constexpr double kWideShare = 0.96;
/// An edge that is thicker still is a wall, or a layer that a roll takes across the rows.
constexpr double kMostRise = 1.15;
/// A thinner edge is a fault of the white level at most.
constexpr double kLeastEdge = 0.05;

/// `width` cells that start `depth` cells inside an edge.
Range strip_at(bool left, Index depth, Index width, Index cells) {
  return left ? Range{depth, depth + width} : Range{cells - depth - width, cells - depth};
}

bool is_far_too_wide(const Evidence& evidence, const Profile& profile) {
  const Index cells = profile.cells;
  const Index width = std::max<Index>(cells / 32, 1);
  Index filled = 0;
  Index wide = 0;
  for (Index band = 0; band < evidence.thumbnails.band_count(); ++band) {
    const auto first = profile.values.begin() + band * cells;
    const double top = quantile({first, first + cells}, 0.9);
    if (!(top > profile.high / 4)) continue;
    ++filled;
    const auto is_wide = [&](bool left) {
      const double reach =
          (left ? evidence.turning.axis_share : 1 - evidence.turning.axis_share) * static_cast<double>(cells);
      if (2 * reach < static_cast<double>(cells) * 0.8) return false;  // a half fan's short side
      const double edge = profile.mean(band, strip_at(left, 0, width, cells));
      const double inner = profile.mean(band, strip_at(left, std::lround(reach / 4) - width / 2, width, cells));
      const double doubt = 2 * profile.noise * std::sqrt(2 / static_cast<double>(width));
      if (edge > kMostRise * inner + doubt) return false;
      return edge > std::max({top / 2, kWideShare * inner + doubt, kSigmas * profile.noise,
                              evidence.counts() ? kLeastEdge : 0});
    };
    wide += is_wide(true) || is_wide(false) ? 1 : 0;
  }
  return 2 * wide > filled;
}

/// Where the brightest that the views get is at an edge, and still darkens inward, that is no air.
bool lacks_air(const Evidence& evidence, const Profile& profile) {
  const Thumbnails& thumbnails = evidence.thumbnails;
  const Index cells = thumbnails.cells;
  const Index width = std::max<Index>(cells / 32, 1);
  const double height = profile.high - profile.low;
  const Index stretches = std::min<Index>(2 * kFewestViews, std::ssize(evidence.sound));
  bool darkens = false;
  for (Index i = 0; i < stretches * thumbnails.band_count(); ++i) {
    const Range views = share_of({0, std::ssize(evidence.sound)}, i % stretches, stretches);
    const auto level = [&](Range strip) {
      return profile.read(average(
          series_of(views, [&](Index at) { return thumbnails.mean(evidence.sound[at], i / stretches, strip); })));
    };
    const double doubt =
        kSigmas / 2 * profile.noise * std::sqrt(2 * static_cast<double>(stretches) / static_cast<double>(width));
    if (level({cells / 4, cells - cells / 4}) < kLeastEdge) return false;
    for (const bool left : {true, false}) {
      const double edge = level(strip_at(left, 0, width, cells));
      if (edge > kLeastEdge) continue;
      if (level(strip_at(left, width, width, cells)) - edge < height / 32 - doubt) return false;
      darkens = true;
    }
  }
  const auto rise = [&](Index band, bool left) {
    return profile.mean(band, strip_at(left, width, width, cells)) -
           profile.mean(band, strip_at(left, 0, width, cells));
  };
  const double least = quantile(series_of({0, thumbnails.band_count()},
                                          [&](Index band) { return std::min(rise(band, true), rise(band, false)); }),
                                0.25);
  return darkens && least > height / 32 + kSigmas / 2 * profile.column_noise / std::sqrt(width);
}

}  // namespace

void find_wide_object(const Evidence& evidence, const Profile& profile, Findings& findings) {
  if (!(profile.high > profile.low)) return;
  if (evidence.corrections.estimate_white_level && !evidence.corrections.air && lacks_air(evidence, profile)) {
    findings.push_back({.kind = Fault::no_air,
                        .message = "no view shows air beside the sample, so white_level: auto has taken the sample's "
                                   "thinnest part for it. Give flats, or the counts of air as white_level"});
  } else if (evidence.corrections.sample_diameter_mm == 0 && is_far_too_wide(evidence, profile)) {
    findings.push_back({.kind = Fault::wide_object,
                        .message = "the sample is over twice as wide as the field, so the views show its details but "
                                   "not its level. If it is round, give its width as corrections.sample_diameter_mm. "
                                   "Or scan it with a wider field",
                        .spoils = evidence.corrections.truncation == Truncation::automatic});
  }
}

}  // namespace tomonest
