#include "reconstruction/geometry/cylinder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/geometry/orbit.hpp"

namespace tomonest {

Foot foot_of(const Scan& scan, const View& view) {
  const Vec3 normal = normal_of(view);
  const Vec3 from_first = view.source - scan.pixel(view, 0, 0);
  const double volume = dot(cross(view.column_step, view.row_step), normal);
  return {.column = dot(cross(view.row_step, normal), from_first) / volume,
          .row = dot(cross(normal, view.column_step), from_first) / volume,
          .distance_mm = -dot(normal, from_first)};
}

Vec3 bent_pixel(const Scan& scan, const View& view, double column, double row) {
  const double radius = scan.curve_radius_mm;
  if (radius == 0) return scan.pixel(view, column, row);
  const Foot foot = foot_of(scan, view);
  const double angle = (column - foot.column) * norm(view.column_step) / radius;
  return scan.pixel(view, foot.column, row) + radius * std::sin(angle) * unit(view.column_step) +
         radius * (std::cos(angle) - 1) * normal_of(view);
}

Scan flattened(const Scan& scan) {
  if (scan.curve_radius_mm == 0) return scan;
  // A column that the detector covers but for a rounding error is kept.
  constexpr double kRounding = 1e-6;
  Range columns{-kMaxViews, kMaxViews};
  for (const View& view : scan.views) {
    const Foot foot = foot_of(scan, view);
    const double width = norm(view.column_step);
    const auto flat_column = [&](double column) {
      const double angle = (column - foot.column) * width / scan.curve_radius_mm;
      const double depth = foot.distance_mm + scan.curve_radius_mm * (std::cos(angle) - 1);
      const double fan = std::atan2(scan.curve_radius_mm * std::sin(angle), depth);
      require_narrow_fan(std::max(std::abs(fan), std::abs(angle) > kPi / 2 ? std::abs(angle) : 0));
      return foot.column + foot.distance_mm * std::tan(fan) / width;
    };
    const double first = std::ceil(flat_column(-0.5) + 0.5 - kRounding);
    const double end = std::floor(flat_column(static_cast<double>(scan.columns) - 0.5) + 0.5 + kRounding);
    columns = columns & Range{std::llround(first), std::llround(end)};
  }
  if (columns.empty() || columns.size() > kMaxSide) {
    throw InputError(
        "geometry.detector",
        fmt::format(
            "the rays that all views share fill {} columns of a flat detector, which is outside the limit of 1 to {}",
            std::max<Index>(columns.size(), 0), kMaxSide));
  }
  Scan flat = cropped(scan, columns, {0, scan.rows}, 1);
  flat.curve_radius_mm = 0;
  return flat;
}

void curve_about_source(Scan& scan) {
  validate(scan);
  if (scan.beam != Beam::cone) throw InputError("a cylinder stands about the source, which a parallel beam lacks");
  scan.curve_radius_mm = foot_of(scan, scan.views[0]).distance_mm;
}

}  // namespace tomonest
