#pragma once

#include <array>
#include <span>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/text.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest {

enum class Beam { cone, parallel };
constexpr auto names_of(Beam) { return std::array{"cone", "parallel"}; }

/// One exposure, in mm: ASTRA's twelve numbers.
struct View {
  /// In parallel beam, the rays' direction.
  Vec3 source;
  Vec3 detector_center;
  Vec3 column_step;
  Vec3 row_step;

  bool operator==(const View&) const = default;
};

/// In a cone: the detector's normal, pointing away from the source.
inline Vec3 normal_of(const View& view) {
  const Vec3 normal = unit(cross(view.column_step, view.row_step));
  return dot(normal, view.detector_center - view.source) > 0 ? normal : -1 * normal;
}

/// Every geometry, whatever its origin, becomes this.
struct Scan {
  Beam beam = Beam::cone;
  Index columns = 0;
  Index rows = 0;
  std::vector<View> views;
  /// Not 0 for a detector that is bent to a cylinder, with straight columns. The views then describe it unrolled, in
  /// the plane that touches it where it faces the source.
  double curve_radius_mm = 0;
  /// A moving stage is known to have taken sources over so much height. That is no sign of a helix.
  double sway_mm = 0;

  Index view_count() const { return static_cast<Index>(views.size()); }
  Vec3 pixel(const View& view, double column, double row) const {
    return view.detector_center + (column - 0.5 * static_cast<double>(columns - 1)) * view.column_step +
           (row - 0.5 * static_cast<double>(rows - 1)) * view.row_step;
  }

  bool operator==(const Scan&) const = default;
};

/// Where the z axis crosses a detector's rows, in columns.
struct AxisLine {
  double in_first_row = 0;
  double per_row = 0;

  double at(Index row) const { return in_first_row + per_row * static_cast<double>(row); }
};

/// In the middle view.
AxisLine axis_line_of(const Scan& scan);

/// The views in their own order, or by angle if they were taken in leaps, as by the golden angle.
std::vector<Index> views_along_path(const Scan& scan);

/// Twelve numbers a view: source (or ray direction), detector centre, column step, row step.
Scan scan_from_vectors(Beam beam, Index columns, Index rows, std::span<const double> numbers);

/// Throws an InputError for sizes past the limits, and for views that cannot form an image.
void validate(const Scan& scan);

/// Lays all rays of a scan of one row into the plane at this height.
void lay_into_plane(Scan& scan, double z_mm);

/// The scan as a detector would have seen it that covers only `columns` x `rows`, with `binning` pixels joined each
/// way.
Scan cropped(const Scan& scan, Range columns, Range rows, Index binning);

}  // namespace tomonest
