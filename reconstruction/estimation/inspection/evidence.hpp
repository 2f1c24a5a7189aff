#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "reconstruction/core/finding.hpp"
#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/inspection/thumbnails.hpp"
#include "reconstruction/estimation/inspection/turning.hpp"
#include "reconstruction/views/correction/calibration.hpp"
#include "reconstruction/views/correction/survey.hpp"

namespace tomonest {

/// A departure counts from this many standard deviations of the data's own noise. Normal noise goes that far twice in
/// 1e9 tries, and a scan makes at most some millions.
inline constexpr double kSigmas = 6;

/// Data without noise still have rounding. A change under this share of the sample's contrast never counts.
inline constexpr double kNegligible = 1e-3;

/// Faults are told apart from a sample's own changes by being abrupt: this many times their neighbours, in
/// amplitude or in energy. A smooth peak between two views gives at most that.
inline constexpr double kAbrupt = 4;

/// Fewer views, or fewer cells across, show no trend to depart from.
inline constexpr Index kFewestViews = 12;
inline constexpr Index kFewestCells = 16;

/// So few views can be left out whatever is wrong with them.
inline constexpr double kFewViewsShare = 0.05;

/// What the detectors look at.
struct Evidence {
  const ProjectionSource& source;
  const Corrections& corrections;
  const Calibration& calibration;
  const Survey& survey;
  Turning turning;
  Thumbnails thumbnails;
  /// The views that no finding has spoilt, rising.
  std::vector<Index> sound;

  bool counts() const { return corrections.values == Values::intensity; }
  /// The line integral for a thumbnail's value. No counts are opaque, to the limit of 16 bits.
  double attenuation(double value) const { return counts() ? -std::log(std::max(value, 1.0 / 65536)) : value; }

  /// On average the sample keeps clear of both edges.
  bool sees_whole_width() const {
    constexpr float kAirShare = 0.05F;
    return turning.is_centred() && std::max(survey.edge_share[0], survey.edge_share[1]) < kAirShare;
  }

  /// `views` as the user numbers them.
  std::vector<Index> numbers_of(std::vector<Index> views) const {
    std::sort(views.begin(), views.end());
    for (Index& view : views) view = source.number_of(view);
    return views;
  }

  /// A finding whose message starts with the views' numbers.
  Finding about(Fault kind, const std::vector<Index>& views, const std::string& message) const {
    const std::vector<Index> numbers = numbers_of(views);
    return {.kind = kind, .views = numbers, .message = name_numbers("view", numbers) + ": " + message};
  }

  /// The same for views that may be left out, if they are at most this share of all.
  Finding about_needless(Fault kind, const std::vector<Index>& views, const std::string& seen,
                         const std::string& advice, double most_share) const {
    Finding finding = about(kind, views, seen + ". " + advice);
    if (static_cast<double>(views.size()) <= most_share * static_cast<double>(thumbnails.views)) {
      finding.cure = {.kind = kind,
                      .keys = {{kSkippedViewsKey, fmt::format("[{}]", fmt::join(finding.views, ", "))}},
                      .message = about(kind, views, seen + ". They are left out").message};
    }
    return finding;
  }

  /// `spoilt` rise.
  void set_aside(const std::vector<Index>& spoilt) {
    std::erase_if(sound, [&](Index view) { return std::binary_search(spoilt.begin(), spoilt.end(), view); });
  }
};

}  // namespace tomonest
