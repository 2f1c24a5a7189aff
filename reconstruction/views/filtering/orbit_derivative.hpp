#pragma once

#include <cmath>
#include <vector>

#include "reconstruction/core/views.hpp"

namespace tomonest {

/// The step of a Preparation that takes a helical cone's derivative along the orbit, at a constant direction of the
/// ray, times the ray's cosine. Its views lie on a HelixDetector, and each result lies halfway to the next column.
struct OrbitDerivative {
  /// How a view lies between the one before and the one after. The first and the last stand in for those they lack.
  struct Neighbours {
    /// The rows there that see what this view's row 0 sees on the axis.
    float row_before, row_after;
    float per_angle;
  };

  /// Fans are as in HelixWeights, but in the scan's own frame, where `rise` has a sign. A row's slope is that at fan 0.
  struct Lattice {
    float first_fan, fan_step, first_slope, slope_step, rise;
    int rows;
    Index views;
  };

  struct Rule {
    Lattice lattice;
    const Neighbours* neighbours;
    const float* gains;

    template <class AnyViews>
    TOMONEST_HOST_DEVICE float at(const AnyViews& in, Index view, int column, int row) const {
      const int next = nearest_in(column + 1, in.columns);
      const auto midway = [&](Index of, int at) {
        const auto pixels = in.row(of, nearest_in(at, lattice.rows));
        return (gains[column] * pixels[column] + gains[next] * pixels[next]) / 2;
      };
      const auto between_rows = [&](Index of, float offset) {
        const float whole = floorf(offset);
        const float upper = midway(of, row + static_cast<int>(whole));
        return upper + (offset - whole) * (midway(of, row + static_cast<int>(whole) + 1) - upper);
      };
      // Following the axis leaves little to the difference of views, which is the coarsest.
      const Neighbours& near = neighbours[view];
      const float by_angle =
          near.per_angle * (between_rows(view + 1 < lattice.views ? view + 1 : view, near.row_after) -
                            between_rows(view > 0 ? view - 1 : view, near.row_before));
      const auto own = in.row(view, row);
      const float by_fan = (gains[next] * own[next] - gains[column] * own[column]) / lattice.fan_step;
      const float by_slope = (midway(view, row + 1) - midway(view, row - 1)) / (2 * lattice.slope_step);
      const float fan = lattice.first_fan + (static_cast<float>(column) + 0.5F) * lattice.fan_step;
      const float slope = lattice.first_slope + static_cast<float>(row) * lattice.slope_step;
      const float up = slope + lattice.rise * fan;
      return (by_angle + (1 + fan * fan) * by_fan + fan * slope * by_slope) / sqrtf(1 + fan * fan + up * up);
    }
  };

  Lattice lattice{};
  std::vector<Neighbours> views;
  /// What each column is multiplied by first: a half fan's weight, or the fade of a row that is continued.
  std::vector<float> gains;
  /// The rows that it reads above and below the one that it makes.
  Index reach = 0;

  Index columns() const { return std::ssize(gains); }
  Range rows_needed(Range rows) const { return Range{rows.begin - reach, rows.end + reach} & Range{0, lattice.rows}; }
  static Range columns_needed(Index column) { return {column, column + 2}; }
  static Index neighbours() { return 1; }
  Index bytes() const { return std::ssize(views) * Index{sizeof(Neighbours)} + columns() * kFloatBytes; }

  template <class Place>
  Rule rule(const Place& place) const {
    return {.lattice = lattice, .neighbours = place(views), .gains = place(gains)};
  }
};

}  // namespace tomonest
