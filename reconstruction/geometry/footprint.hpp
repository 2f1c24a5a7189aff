#pragma once

#include <vector>

#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest {

/// The margin of bilinear interpolation: the next row, and one for float32's rounding of the coordinate.
inline constexpr Index kBilinearMargin = 2;

/// The detector rows that a slab needs: the same number in each view, from a first row of the view's own.
/// First rows are even, so that the rows that share an FFT are the same in every slab.
struct Footprint {
  Index rows = 0;
  std::vector<Index> first_rows;

  Range window(Index view) const { return {first_rows[view], first_rows[view] + rows}; }
};

/// `margin` is how many rows a sample may reach beyond the row that it falls in.
/// A window may end one row past a detector with an odd number of rows; that row is zero.
Footprint footprint_of(const SystemGeometry& geometry, Range slices, Index margin);

/// From the first row that `slices` need of any of `views` to the last, as `footprint_of` counts them.
Range rows_of(const SystemGeometry& geometry, Range slices, Range views, Index margin);

/// The rows of a view that `slices` need, and the slices before them do not. A figure that is summed over these rows
/// does not depend on how the volume is cut into slabs.
Range new_rows(const SystemGeometry& geometry, Index view, Range slices);

/// On a helix, from the first of `views` that has rows for `slices` to the last. Otherwise all of them.
Range views_among(const SystemGeometry& geometry, Range views, Range slices, Index margin);

/// The rows that every view gives to the volume, or else those of the first view.
Range shared_rows(const SystemGeometry& geometry);

/// False if every slice falls above or below the detector in every view, or all is masked.
bool sees_volume(const SystemGeometry& geometry);

}  // namespace tomonest
