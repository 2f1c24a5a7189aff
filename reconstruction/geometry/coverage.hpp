#pragma once

#include <vector>

namespace tomonest {

/// A stretch of the circle that views cover. It reaches half a step past its end views.
struct Arc {
  double start = 0;
  double length = 0;
};

/// How a set of angles covers a circle of some period. All in radians.
struct Coverage {
  /// For each view, the angle that it stands for. Views at one angle share it.
  std::vector<double> shares;
  /// Empty when the circle is closed, however sparsely.
  std::vector<Arc> arcs;
  /// The sum of the shares.
  double total = 0;
};

Coverage cover(const std::vector<double>& angles, double period);

/// The angles of a turn at which a ray of this fan angle is measured from neither side.
double missing_directions(const Coverage& coverage, double fan);

}  // namespace tomonest
