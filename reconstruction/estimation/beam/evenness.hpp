#pragma once

#include <optional>

#include "reconstruction/estimation/beam/sections.hpp"

namespace tomonest::beam {

/// A figure of the sections as they are, and under the curve. Both are shares of the material's level.
struct Change {
  double before = 0, after = 0;
};

/// The curve under which the regions between the sections' edges are most even, whatever their levels.
struct EvenCurve {
  /// It keeps the mean attenuation of the matter.
  Curve curve;
  /// The RMS departure from each region's mean, in matter and in the air about it.
  Change unevenness;
  /// The level of the holes: regions inside the sample that hold little. The fit does not know that they are empty.
  Change holes;
  /// If it empties them all the same, the curve of a fit that knows it. Otherwise the same curve.
  Curve emptying;

  bool empties_holes() const {
    constexpr double kLeastHeld = 0.03;
    constexpr double kMostLeft = 0.25;
    return holes.before > kLeastHeld && std::abs(holes.after) < kMostLeft * holes.before;
  }
};

/// The curve rises up to the line integral `peak`. Nothing if no curve that bends upward does so.
std::optional<EvenCurve> fit_even_curve(const std::vector<Section>& sections, double peak);

}  // namespace tomonest::beam
