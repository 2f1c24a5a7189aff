#include "reconstruction/geometry/scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

const char* fault_of(const View& view, Beam beam) {
  for (const Vec3 vector : {view.source, view.detector_center, view.column_step, view.row_step}) {
    if (!(norm(vector) < 1e12)) return "a number is not finite, or is past 1e12 mm";
  }
  const double width = norm(view.column_step);
  const double height = norm(view.row_step);
  if (width < 1e-12 || height < 1e-12) return "a pixel has no size";
  const Vec3 normal = cross(view.column_step / width, view.row_step / height);
  if (norm(normal) < 0.1) return "the column step and the row step point the same way";
  const Vec3 ray = beam == Beam::cone ? view.detector_center - view.source : view.source;
  if (!(std::abs(dot(unit(ray), normal)) > 0.01)) return "the rays do not cross the detector's plane";
  return nullptr;
}

}  // namespace

AxisLine axis_line_of(const Scan& scan) {
  const View& view = scan.views[scan.view_count() / 2];
  const Vec3 across = cross(view.source, {0, 0, 1});
  return {.in_first_row = -dot(scan.pixel(view, 0, 0), across) / dot(view.column_step, across),
          .per_row = -dot(view.row_step, across) / dot(view.column_step, across)};
}

std::vector<Index> views_along_path(const Scan& scan) {
  // In radians. No scan in order takes such steps, unless it has so few views that any order will do.
  constexpr double kLongStep = 0.35;
  const auto angle = [&](Index view) { return std::atan2(scan.views[view].source.y, scan.views[view].source.x); };
  std::vector<Index> views(scan.view_count());
  std::iota(views.begin(), views.end(), 0);
  const auto leaps = [&](Index view) {
    return std::abs(std::remainder(angle(view) - angle(view - 1), 2 * kPi)) > kLongStep;
  };
  if (2 * std::count_if(views.begin() + 1, views.end(), leaps) > scan.view_count())
    std::ranges::stable_sort(views, {}, angle);
  return views;
}

Scan scan_from_vectors(Beam beam, Index columns, Index rows, std::span<const double> numbers) {
  if (numbers.size() % 12 != 0) throw InputError("vectors need 12 numbers a view");
  Scan scan{beam, columns, rows, {}};
  const auto at = [&](std::size_t i) { return Vec3{numbers[i], numbers[i + 1], numbers[i + 2]}; };
  for (std::size_t i = 0; i < numbers.size(); i += 12) scan.views.push_back({at(i), at(i + 3), at(i + 6), at(i + 9)});
  return scan;
}

void validate(const Scan& scan) {
  if (scan.columns < 1 || scan.rows < 1 || scan.columns > kMaxSide || scan.rows > kMaxSide) {
    throw InputError(fmt::format("a detector of {} x {} pixels is outside the limit of 1 to {} a side", scan.columns,
                                 scan.rows, kMaxSide));
  }
  if (scan.views.empty() || scan.view_count() > kMaxViews) {
    throw InputError(fmt::format("{} views are outside the limit of 1 to {}", scan.view_count(), kMaxViews));
  }
  if (scan.curve_radius_mm != 0 && !(scan.beam == Beam::cone && scan.curve_radius_mm > 0))
    throw InputError("geometry.detector", "a cylindrical detector needs a cone beam and a positive radius");
  for (Index i = 0; i < scan.view_count(); ++i) {
    if (const char* fault = fault_of(scan.views[i], scan.beam)) {
      throw InputError("geometry", fmt::format("the geometry of view {} is impossible: {}", i, fault));
    }
  }
}

void lay_into_plane(Scan& scan, double z_mm) {
  for (View& view : scan.views) {
    view.source.z = scan.beam == Beam::cone ? z_mm : 0;
    view.detector_center.z = z_mm;
    view.column_step.z = 0;
    view.row_step = {0, 0, view.row_step.z};
  }
}

Scan cropped(const Scan& scan, Range columns, Range rows, Index binning) {
  Scan result = scan;
  result.columns = columns.size() / binning;
  result.rows = rows.size() / binning;
  const auto middle = [&](Range range, Index bins) {
    return static_cast<double>(range.begin) + 0.5 * static_cast<double>(bins * binning - 1);
  };
  for (View& view : result.views) {
    view.detector_center = scan.pixel(view, middle(columns, result.columns), middle(rows, result.rows));
    view.column_step = static_cast<double>(binning) * view.column_step;
    view.row_step = static_cast<double>(binning) * view.row_step;
  }
  return result;
}

}  // namespace tomonest
