#pragma once

#include <algorithm>

#include "reconstruction/estimation/beam/sections.hpp"

namespace tomonest::beam {

/// How far the views' inconsistency bears out a curve. The line integrals of any object, however uneven, have moments
/// that vary with the angle in few ways (Helgason and Ludwig). Hardened ones do not, unless the object is round.
struct Support {
  /// Of the curve's bend: 1 if the views ask for just this curve, and 0 if they ask for none.
  double share = 0;
  /// Its standard error.
  double error = INFINITY;

  /// Scatter asks for less than the whole curve.
  static constexpr double kLeastShare = 0.5;
  bool is_clear() const { return share > std::max(kLeastShare, 5 * error); }
};

Support support_for(const Curve& curve, const std::vector<Section>& sections);

/// Three sinograms of one section.
struct PatternedSection {
  cv::Mat1f values;
  /// What a fault would have added to them.
  cv::Mat1f pattern;
  /// Those of an object, whose inconsistency comes from the cone and the sampling alone. Any multiple of it is excused.
  cv::Mat1f sound;
  bool is_cut = false;
};

/// The share of the pattern that the values hold.
Support support_for(const std::vector<PatternedSection>& sections);

}  // namespace tomonest::beam
