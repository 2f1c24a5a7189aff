#pragma once

#include <array>
#include <vector>

#include "reconstruction/views/correction/calibration.hpp"
#include "reconstruction/views/correction/survey.hpp"
#include "reconstruction/views/filtering/redundancy.hpp"
#include "reconstruction/views/filtering/row_rules.hpp"

namespace tomonest {

/// The tables with which a corrected row is weighted, continued past its ends and convolved with the ramp.
struct RowFilter {
  RedundancyWeights redundancy;
  /// Empty with `Filter::none`, as is `response`.
  std::vector<ViewRays> rays;
  /// A factor for each frequency, or for a filter that is not even, a real and an imaginary part.
  std::vector<float> response;
  /// Continuations before the first column and after the last.
  std::array<std::vector<float>, 2> tails;
  /// Its pointers are null; `rules` fills them in.
  RowRules sizes;

  /// `place` is as for Calibration::rules.
  template <class Place>
  RowRules rules(const Calibration& calibration, const Place& place) const {
    RowRules placed = sizes;
    placed.pixels = calibration.rules(place);
    placed.weights.views = place(rays);
    placed.weights.redundancy = place(redundancy.table);
    placed.left_tail = place(tails[0]);
    placed.right_tail = place(tails[1]);
    return placed;
  }

  /// The columns of a filtered view, numbered as on the detector.
  Range columns() const { return Range{0, sizes.filtered_columns}.shifted(-sizes.left_margin); }
  Index bytes() const;
};

/// Leaves rows of `columns` pixels as they are.
RowFilter no_filter(Index columns, RedundancyWeights redundancy = {});

/// Feldkamp's filter for a scan that is cropped and binned already.
RowFilter ramp_filter(const Scan& scan, const Orbit& orbit, RedundancyWeights redundancy, const Settings& settings,
                      const Survey& survey, Truncation truncation);

}  // namespace tomonest
