#pragma once

#include <string>

#include "reconstruction/core/settings.hpp"
#include "reconstruction/device/part.hpp"
#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/taps.hpp"
#include "reconstruction/projectors/strips/upright.hpp"

namespace tomonest::strips {

/// How far a sample may slip from its slice, in a brick on the axis. The RMSE is a mean, and this bounds the corners.
/// The slip swings like a sine, so at sqrt(1 / 12) it adds a quarter of linear interpolation's variance of 1 / 6.
inline constexpr double kMostSlip = 0.2887;

/// What one view takes for a typical patch.
struct Work {
  double windows = 1;
  /// For each window. Those of a level brick are counted as if it had as many patches as the others.
  double products = 0;
};

/// How a scan is sampled through strips. It depends on the whole scan and the whole grid, never on a slab.
struct Plan {
  Upright upright;
  Shape shape;
  Work work;
  Taps row_taps{};
  Taps column_taps{};
  /// The detector rows that a voxel's sample may reach beyond the row that it falls in.
  Index margin = 0;
  /// The most texel rows to a detector row.
  double stretch = 0;
  /// The RMSE over that of `exact`, by EdgeError.
  double error_ratio = 1;
  /// Why strips would be less accurate than `exact`; empty if they are not.
  std::string inaccuracy;
  /// False if no shape has room for the strips.
  bool usable = true;

  /// The texel rows that are made of a window of `rows` detector rows.
  Index texel_rows(Index rows) const;
  /// Of an upright view.
  Index view_bytes(const Capacity& capacity) const;
  /// The time for both passes over one batch and one slab, on a GPU with as many multiprocessors as an H100. Fewer
  /// bricks than `multiprocessors` are no sooner done.
  double seconds(const Capacity& capacity, int multiprocessors, int architecture) const;
};

/// `shared_bytes` is the most shared memory that the GPU gives a thread block.
Plan plan_for(const SystemGeometry& geometry, Index shared_bytes);
/// The same, but never of `Form::fine`.
Plan plain_plan_for(const SystemGeometry& geometry, Index shared_bytes);

/// The largest `margin` that the plan of any GPU has.
Index most_margin(const SystemGeometry& geometry);

}  // namespace tomonest::strips
