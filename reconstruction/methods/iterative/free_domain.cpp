#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/methods/iterative/domain.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// Corners, in mm.
struct Bounds {
  Vec3 low, high;
};

Vec3 ray_to(const Scan& scan, const View& view, Vec3 pixel) {
  return scan.beam == Beam::cone ? pixel - view.source : view.source;
}

bool meets(const Bounds& bounds, Vec3 point, Vec3 direction) {
  double enters = -INFINITY;
  double leaves = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    const double first = (bounds.low[axis] - point[axis]) / direction[axis];
    const double second = (bounds.high[axis] - point[axis]) / direction[axis];
    enters = std::max(enters, std::min(first, second));
    leaves = std::min(leaves, std::max(first, second));
  }
  return enters <= leaves;
}

/// Whether the rays that pass by the bounds hold a part of the object, beyond their noise.
bool shows_more(const Scan& scan, const Bounds& bounds, const Survey& survey) {
  constexpr double kLeastShare = 0.002;
  const std::vector<Index> rows = spread_views(scan.rows, survey.picture_rows);
  double all = 0;
  double outside = 0;
  double variance = 0;
  for (const auto& [number, picture] : survey.pictures) {
    const View& view = scan.views[number];
    for (Index i = 0; i < std::ssize(rows) * survey.picture_columns; ++i) {
      const Range columns = share_of({0, scan.columns}, i % survey.picture_columns, survey.picture_columns);
      const Vec3 pixel = scan.pixel(view, 0.5 * static_cast<double>(columns.begin + columns.end - 1),
                                    static_cast<double>(rows[i / survey.picture_columns]));
      all += picture[i];
      if (meets(bounds, pixel, ray_to(scan, view, pixel))) continue;
      outside += picture[i];
      // Only noise is negative, and as often as it is positive.
      if (picture[i] < 0) variance += 2.0 * picture[i] * picture[i];
    }
  }
  return outside > kLeastShare * all + 4 * std::sqrt(variance);
}

/// Widens the bounds to what a view shows at the depth of `centre`, if the object is as deep as that is wide.
void add_field(Bounds& bounds, const Scan& scan, const View& view, Vec3 centre, double widening) {
  const Vec3 ray = ray_to(scan, view, view.detector_center);
  const double past_detector = dot(centre - view.detector_center, ray) / dot(ray, ray);
  const Vec3 middle = view.detector_center + past_detector * ray;
  const double scale = widening * (scan.beam == Beam::cone ? 1 + past_detector : 1) / 2;
  const Vec3 across = scale * static_cast<double>(scan.columns) * view.column_step;
  const Vec3 down = scale * static_cast<double>(scan.rows) * view.row_step;
  const Vec3 deep = std::max(norm(across), norm(down)) * unit(ray);
  for (int axis = 0; axis < 3; ++axis) {
    const double half = std::hypot(across[axis], deep[axis]) + std::abs(down[axis]);
    bounds.low[axis] = std::min(bounds.low[axis], middle[axis] - half);
    bounds.high[axis] = std::max(bounds.high[axis], middle[axis] + half);
  }
}

bool is_possible(const Scan& scan, const Grid& grid) {
  try {
    make_system_geometry(scan, grid);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Domain free_domain(const Scan& scan, const Grid& wanted, const Survey& survey) {
  Domain domain{.scan = scan, .rows = {0, scan.rows}, .grid = wanted, .wanted_slices = wanted.box().z};
  const Vec3 corner = wanted.origin() - wanted.voxel_mm;
  const Bounds given{corner, 2 * wanted.center_mm - corner};
  if (!shows_more(scan, given, survey)) return domain;

  // The radius of a cylinder that has this share of its thickness left at the detector's edge.
  const double share = std::max(survey.edge_share[0], survey.edge_share[1]);
  const double widening = 1 / std::sqrt(std::max(1 - share * share, 1 / (kMostWidening * kMostWidening)));
  Bounds bounds = given;
  for (const View& view : scan.views) add_field(bounds, scan, view, wanted.center_mm, widening);
  // The grid must keep clear of the sources.
  constexpr int kTries = 10;
  for (int tenths = kTries; tenths > 0; --tenths) {
    Grid grid = wanted;
    for (int axis = 0; axis < 3; ++axis) {
      const double part = static_cast<double>(tenths) / kTries;
      span(grid, axis, std::lerp(given.low[axis], bounds.low[axis], part),
           std::lerp(given.high[axis], bounds.high[axis], part));
    }
    if (!is_possible(scan, grid)) continue;
    domain.grid = grid;
    domain.wanted_slices = slices_around(grid, wanted);
    return domain;
  }
  throw InputError("volume.size", "the object is larger than the volume, which cannot be padded to hold it");
}

}  // namespace tomonest
