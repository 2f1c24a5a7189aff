#pragma once

#include <vector>

#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest::strips {

/// From an upright view's texels back to the detector's pixels. The rows of the one are parallel to those of the other.
struct PixelsFromTexels {
  /// The detector's middle row, and the texel row that lies on it.
  double middle_row = 0;
  double middle_texel_row = 0;
  /// There. It is negative where rows run down the axis.
  double rows_per_texel = 1;
  /// The column of texel 0 in the middle row.
  double first_column = 0;
  /// For each row from the middle: the columns that a roll adds, and the share of its width that a tilt takes.
  double shear = 0;
  double taper = 0;

  TOMONEST_HOST_DEVICE double row(double texel_row) const {
    const double height = (texel_row - middle_texel_row) * rows_per_texel;
    return middle_row + height / (1 + taper * height);
  }
  TOMONEST_HOST_DEVICE double texel_row(double row) const {
    return middle_texel_row + (row - middle_row) / width_at(row) / rows_per_texel;
  }
  /// Of a texel, in pixels.
  TOMONEST_HOST_DEVICE double width_at(double row) const { return 1 - taper * (row - middle_row); }
  TOMONEST_HOST_DEVICE double first_column_at(double row) const {
    return first_column * width_at(row) + shear * (row - middle_row);
  }
};

/// The views as a detector would see them that stands upright beside the axis: along z, a voxel's image keeps its
/// column and its depth. Each holds only what the grid needs.
struct Upright {
  /// Its `columns` and `rows` count texels.
  SystemGeometry geometry;
  std::vector<PixelsFromTexels> pixels;
  /// The rows that a strip takes for each slice.
  int strip_rows = 1;
  /// Some detector is rolled or tilted, so its rows are resampled too.
  bool sheared = false;
  /// All rays are parallel and keep to one slice. A texel row then lies on each slice, and none between them.
  bool level = false;
};

/// False if a detector leans so far that some of it has no image on an upright one.
bool can_stand_upright(const SystemGeometry& geometry);
inline constexpr const char* kLeansTooFar = "the detector is rolled or tilted too far";

/// It has `sheared` and `level`, and no texels yet.
Upright without_views(const SystemGeometry& geometry);

/// Appends one view. Its texel rows go up with z, from 0 on the detector's middle row, whatever the sign of
/// `rows_per_texel`.
void stand(const SystemGeometry& geometry, const DetectorFromVoxel& view, double rows_per_texel, Upright& upright);

/// Makes texel (0, 0) the one that was at (column, row).
void renumber(DetectorFromVoxel& view, PixelsFromTexels& pixels, double column, double row);

/// `border` is how many slices beyond its own a voxel may sample.
Upright stand_upright(const SystemGeometry& geometry, double border, int strip_rows = 1);

}  // namespace tomonest::strips
