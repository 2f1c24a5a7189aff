#pragma once

#include <array>
#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// The slopes of opposite rays, split by what they stay the same over. A detector's faults do not turn with the
/// sample, so they lie in the last two, which hold few independent numbers and can agree by chance.
enum class Component { moving, fixed_pixels, fixed_columns };
inline constexpr int kComponents = 3;

using ComponentWeights = std::array<double, kComponents>;

/// How well some components of opposite rays agree.
struct Agreement {
  /// Unweighted sums of squares: of the rays' differences, and of both rays.
  double residual = 0;
  double energy = 0;
  /// The independent numbers that it holds, if it is noise.
  double freedom = 0;

  double correlation() const { return energy > 0 ? 1 - residual / energy : 0; }
  /// 0 for perfect agreement, and about 1 for none.
  double ratio() const { return 1 - correlation(); }
  /// How many standard deviations of chance the correlation lies from 0.
  double sigmas() const;
};

/// How badly opposite rays disagree under one guess.
struct Mismatch {
  /// Sums of squared differences, for separate parts of the data.
  std::vector<double> parts;
  /// The sum that unrelated rays would give.
  double energy = 0;
  double samples = 0;
  std::array<Agreement, kComponents> components{};

  double total() const;
  /// 0 for perfect agreement, and about 1 for none.
  double ratio() const { return energy > 0 ? total() / energy : 1; }
  /// Of `last` and the components before it together.
  Agreement up_to(Component last) const;
  /// Each component's inverse noise, as its residual shows it: generalised least squares. None outweighs an earlier
  /// one, and none yields to one that tells nothing.
  ComponentWeights weights() const;
};

/// Pairs of slopes by direction, line and offset. A pair that was not measured is not a number.
struct SlopePairs {
  Index directions = 0;
  Index width = 0;
  /// For each line, how strongly a pattern of whole columns shows in it.
  std::vector<double> line_gains;
  /// The directions span an arc, and are not all made from the same few views.
  bool turns = false;
  std::vector<std::array<float, 2>> slopes;
};

Mismatch mismatch_of(const SlopePairs& pairs, const ComponentWeights& weights);

}  // namespace tomonest
