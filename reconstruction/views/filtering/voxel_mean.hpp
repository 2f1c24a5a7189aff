#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "reconstruction/core/views.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/filtering/ramp.hpp"

namespace tomonest {

// Back-projection samples a voxel at its centre. For a coarse voxel to hold the mean over its extent, the views are
// first averaged over its shadow, as that is on the axis.

/// The columns that the shadow spans at least, in any view; 1 for a fine voxel. The ramp filter averages over these.
double least_voxel_columns(const Grid& grid, const Orbit& orbit);

inline RampWindow window_for(const Settings& settings, const Grid& grid, const Orbit& orbit) {
  return {settings.filter, settings.cutoff, settings.voxel_mean ? least_voxel_columns(grid, orbit) : 1};
}

/// The step of a Preparation that averages over the rest of the shadow: its rows, and the further columns of a voxel
/// that is longer than it is wide.
class VoxelMean {
 public:
  /// In pixels.
  struct Shadow {
    float columns = 1, rows = 1;
  };

  struct Rule {
    const Shadow* shadows;
    int rows;
    /// Row r is made for the place r - `offset`.
    float offset;

    template <class AnyViews>
    TOMONEST_HOST_DEVICE float at(const AnyViews& in, Index view, int column, int row) const {
      const Shadow shadow = shadows[view];
      return mean_over(static_cast<float>(row) - offset, shadow.rows, [&](int r) {
        const auto pixels = in.row(view, nearest_in(r, rows));
        return mean_over(static_cast<float>(column), shadow.columns,
                         [&](int c) { return pixels[nearest_in(c, in.columns)]; });
      });
    }
  };

  /// Nothing if the shadow is too small to need it.
  static std::optional<VoxelMean> plan(const Scan& detector, const Grid& grid, const Orbit& orbit);

  /// The detector whose views it makes from those of `detector`. An even count of rows has its middle between two of
  /// them, so the new rows then lie between the old, and there is one more.
  Scan made_from(Scan detector) const;

  /// In the median view.
  double rows_averaged() const { return rows_averaged_; }

  Index columns() const { return columns_; }
  Range rows_needed(Range rows) const { return Range{rows.begin - reach_, rows.end + reach_} & Range{0, rows_}; }
  Range columns_needed(Index column) const { return {column - column_reach_, column + column_reach_ + 1}; }
  static Index neighbours() { return 0; }
  Index bytes() const { return std::ssize(shadows_) * Index{sizeof(Shadow)}; }
  template <class Place>
  Rule rule(const Place& place) const {
    return {.shadows = place(shadows_), .rows = static_cast<int>(rows_), .offset = between_rows_ ? 0.5F : 0};
  }

 private:
  /// Of the pixels in a stretch. Those at its ends count as far as it covers them.
  template <class Pixel>
  TOMONEST_HOST_DEVICE static float mean_over(float middle, float width, const Pixel& pixel) {
    const float low = middle + 0.5F - width / 2;
    const float high = low + width;
    float sum = 0;
    for (auto i = static_cast<int>(floorf(low)); static_cast<float>(i) < high; ++i)
      sum += (std::min(high, static_cast<float>(i + 1)) - std::max(low, static_cast<float>(i))) * pixel(i);
    return sum / (high - low);
  }

  Index columns_ = 0, rows_ = 0, reach_ = 0, column_reach_ = 0;
  double rows_averaged_ = 1;
  bool between_rows_ = false;
  std::vector<Shadow> shadows_;
};

}  // namespace tomonest
