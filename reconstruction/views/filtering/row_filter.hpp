#pragma once

#include <vector>

#include "reconstruction/views/correction/calibration.hpp"
#include "reconstruction/views/filtering/row_rules.hpp"
#include "reconstruction/views/filtering/truncation.hpp"

namespace tomonest {

/// The tables with which a corrected row is weighted, continued past its ends and convolved with the ramp.
struct RowFilter {
  /// The table of the RedundancyWeights. It is empty with `Filter::none`, as are the next three.
  std::vector<float> redundancy;
  std::vector<ViewRays> rays;
  /// A factor for each frequency, or for a filter that is not even, a real and an imaginary part.
  std::vector<float> response;
  Tails tails;
  /// Its pointers are null; `rules` fills them in.
  RowRules sizes;

  /// `place` is as for Calibration::rules.
  template <class Place>
  RowRules rules(const Calibration& calibration, const Place& place) const {
    RowRules placed = sizes;
    placed.pixels = calibration.rules(place);
    placed.weights.views = place(rays);
    placed.weights.redundancy = place(redundancy);
    placed.left_tail = place(tails[0]);
    placed.right_tail = place(tails[1]);
    return placed;
  }

  /// The columns of a filtered view, numbered as on the detector.
  Range columns() const { return Range{0, sizes.filtered_columns}.shifted(-sizes.left_margin); }
  Index bytes() const;
};

/// Leaves rows of `columns` pixels as they are.
RowFilter no_filter(Index columns);

/// Feldkamp's filter.
RowFilter ramp_filter(const FieldOfView& field, const Settings& settings, Tails tails);

}  // namespace tomonest
