#pragma once

#include <optional>

#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/upright.hpp"

namespace tomonest::strips {

/// The largest over all views and all bricks that see them.
struct WorstBrick {
  /// A brick's image, in texels across and in slices down.
  double width = 0;
  double height = 0;
  /// The same of a step along x and one along y.
  double spread = 0;
  double rise = 0;
  /// The share by which a voxel's distance from the source differs from that of its brick's centre.
  double nearness = 0;
  double nearness_on_axis = 0;
  /// The same of its mean over the views.
  double steady_nearness = 0;
  /// The error of taking a warp's slopes for each of its patches, in texels or slices.
  double bend = 0;
  double rows_per_slice = 0;
};

WorstBrick worst_brick(const SystemGeometry& geometry, const Upright& upright);

/// The shape whose strips have room for that brick, if there is one within `shared_bytes`.
std::optional<Shape> shape_for(Form form, int run, const WorstBrick& most, Index shared_bytes);

}  // namespace tomonest::strips
