#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "reconstruction/core/numerics.hpp"
#include "reconstruction/core/views.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/filtering/ray_weight.hpp"

namespace tomonest {

/// Where the rays of a made-up flat detector meet the real one, in one view.
struct RebinnedView {
  /// A ray meets the real detector's plane at (across, down) / depth, in pixels from its Foot.
  PixelPlane across, down, depth;
  float foot_column = 0, foot_row = 0;
  /// On a cylinder: the angle of a pixel at the source, and the cylinder's radius over the source's distance. Else 0.
  float pixel_angle = 0, radius = 0;

  /// The real column and row.
  TOMONEST_HOST_DEVICE std::array<float, 2> place_of(float column, float row) const {
    const float inverse = 1 / depth.at(column, row);
    const float x = across.at(column, row) * inverse;
    const float y = down.at(column, row) * inverse;
    if (radius == 0) return {foot_column + x, foot_row + y};
    const float fan = atanf(x * pixel_angle);
    if (radius == 1)
      return {foot_column + fan / pixel_angle, foot_row + y / sqrtf(1 + x * pixel_angle * x * pixel_angle)};
    // By the law of sines, in the triangle of the source, the cylinder's axis and the pixel.
    const float bend = fan + asinf((1 / radius - 1) * sinf(fan));
    return {foot_column + bend * radius / pixel_angle, foot_row + y * (1 - radius + radius * cosf(bend))};
  }
};

/// For each view of a curved detector: where the rays to the plane that touches it meet it. Empty for a flat one.
std::vector<RebinnedView> bends_of(const Scan& scan);

/// The step of a Preparation that makes the views of a flat detector from those of the real one, by cubic
/// interpolation. The real detector's edges repeat beyond it.
class Rebinning {
 public:
  struct Rule {
    const RebinnedView* views;
    int rows;

    template <class AnyViews>
    TOMONEST_HOST_DEVICE float at(const AnyViews& in, Index view, int column, int row) const {
      const auto [x, y] = views[view].place_of(static_cast<float>(column), static_cast<float>(row));
      const float left = floorf(x);
      const float top = floorf(y);
      const std::array<float, 4> across = cubic_weights(x - left);
      const std::array<float, 4> down = cubic_weights(y - top);
      float sum = 0;
      const int first = nearest_in(static_cast<int>(top) - 1, rows);
      const auto first_row = in.row(view, first);
      for (int r = 0; r < 4; ++r) {
        const auto pixels = first_row + Index{nearest_in(static_cast<int>(top) - 1 + r, rows) - first} * in.columns;
        float along = 0;
        for (int c = 0; c < 4; ++c) along += across[c] * pixels[nearest_in(static_cast<int>(left) - 1 + c, in.columns)];
        sum += down[r] * along;
      }
      return sum;
    }
  };

  /// Both are cones with the same sources.
  Rebinning(const Scan& real, const Scan& flat);

  Index columns() const { return columns_; }
  Index rows() const { return std::ssize(needed_); }
  Range rows_needed(Range rows) const;
  Range columns_needed(Index column) const;
  static Index neighbours() { return 0; }
  Index bytes() const { return std::ssize(views_) * Index{sizeof(RebinnedView)}; }

  template <class Place>
  Rule rule(const Place& place) const {
    return {.views = place(views_), .rows = static_cast<int>(real_rows_)};
  }

 private:
  Index columns_;
  Index real_columns_, real_rows_;
  std::vector<RebinnedView> views_;
  /// For each row that it makes, the real rows that any view needs.
  std::vector<Range> needed_;
};

}  // namespace tomonest
