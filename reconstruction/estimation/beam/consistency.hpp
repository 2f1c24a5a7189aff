#pragma once

#include "reconstruction/estimation/beam/sections.hpp"

namespace tomonest::beam {

/// How far the views' inconsistency bears out a curve. The line integrals of any object, however uneven, have moments
/// that vary with the angle in few ways (Helgason and Ludwig). Hardened ones do not, unless the object is round.
struct Support {
  /// Of the curve's bend: 1 if the views ask for just this curve, and 0 if they ask for none.
  double share = 0;
  /// Its standard error.
  double error = INFINITY;
};

Support support_for(const Curve& curve, const std::vector<Section>& sections);

/// The same for line integrals that fall short by the square of their `paths` through metal, in mm. The two lists are
/// of the same heights.
Support loss_along(const std::vector<Section>& paths, const std::vector<Section>& sections);

}  // namespace tomonest::beam
