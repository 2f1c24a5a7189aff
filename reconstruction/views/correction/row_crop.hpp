#pragma once

#include "reconstruction/core/views.hpp"

namespace tomonest {

/// The step of a Preparation that leaves out the rows which were read only for phase retrieval to blur in.
struct RowCrop {
  struct Rule {
    int first_row;

    TOMONEST_HOST_DEVICE float at(const FloatViews& in, Index view, int column, int row) const {
      return in.row(view, first_row + row)[column];
    }
  };

  Index width = 0;
  Range kept;

  Index columns() const { return width; }
  Range rows_needed(Range rows) const { return rows.shifted(kept.begin) & kept; }
  static Index neighbours() { return 0; }
  static Index bytes() { return 0; }
  template <class Place>
  Rule rule(const Place& /*place*/) const {
    return {static_cast<int>(kept.begin)};
  }
};

}  // namespace tomonest
