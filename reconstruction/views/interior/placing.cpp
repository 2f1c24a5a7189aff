#include "reconstruction/views/interior/placing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

constexpr const char* kDiameterKey = "corrections.sample_diameter_mm";
constexpr Index kViewsRead = 48;
constexpr Index kRowsRead = 16;
constexpr Index kCellsRead = 32;
/// Over the field's radius.
constexpr std::array kKeptRadius{1.05, 1.3};
/// The RMS misfit over the RMS of the line integrals. Pores, grains and hardening leave far less.
constexpr double kMostMisfit = 0.25;

/// A ray, seen from above, with the mean of its column's line integrals.
struct SeenRay {
  Vec3 normal;
  /// From the axis, along `normal`.
  double distance_mm = 0;
  double value = 0;
  double weight = 0;
};

std::vector<SeenRay> read_rays(const ProjectionSource& source, const PixelRules& rules, const Scan& binned,
                               const Orbit& orbit) {
  const std::vector<Index> views = spread_views(binned.view_count(), kViewsRead);
  const Index cells = std::min(binned.columns, kCellsRead);
  const Index rows = std::min(binned.rows, kRowsRead);
  std::vector<SeenRay> rays(views.size() * cells);
  for_each_view(source, views, rules.raw_rows({0, binned.rows}), [&](Index i, const RawRows& raw) {
    const View& view = binned.views[views[i]];
    std::vector<float> values(binned.columns);
    int repairs = 0;
    for (Index k = 0; k < rows; ++k) {
      const Index row = (2 * k + 1) * binned.rows / (2 * rows);
      raw.through(rules).line_integrals(static_cast<int>(row), values.data(), repairs);
      for (Index cell = 0; cell < cells; ++cell) {
        const Range columns = share_of({0, binned.columns}, cell, cells);
        const Vec3 pixel = bent_pixel(binned, view, 0.5 * static_cast<double>(columns.begin + columns.end - 1),
                                      static_cast<double>(row));
        const Vec3 along = unit(binned.beam == Beam::cone ? pixel - view.source : view.source);
        const double share = 1 / static_cast<double>(rows);
        SeenRay& ray = rays[i * cells + cell];
        ray.normal = unit({along.y, -along.x, 0});
        ray.distance_mm += share * dot(pixel - orbit.axis, ray.normal);
        ray.value += share * norm(horizontal(along)) * average(series_of(columns, [&](Index c) { return values[c]; }));
      }
    }
  });
  // Rays near the axis cross the details that are being looked at.
  for (SeenRay& ray : rays) ray.weight = std::pow(ray.distance_mm / orbit.radius_at(orbit.fan_reach), 4) + 0.01;
  return rays;
}

/// Of the best uniform cylinder about `centre`, as a share of the rays' squares.
double misfit_of(const std::vector<SeenRay>& rays, Vec3 centre, double radius) {
  double products = 0;
  double chord_squares = 0;
  double squares = 0;
  for (const SeenRay& ray : rays) {
    const double beside = ray.distance_mm - dot(centre, ray.normal);
    const double chord = std::sqrt(std::max(radius * radius - beside * beside, 0.0));
    products += ray.weight * chord * ray.value;
    chord_squares += ray.weight * chord * chord;
    squares += ray.weight * ray.value * ray.value;
  }
  return products > 0 ? 1 - products * products / (chord_squares * squares) : 1;
}

/// From the axis. Ever finer lattices close in on it.
Vec3 best_centre(const std::vector<SeenRay>& rays, double radius) {
  constexpr int kReach = 8;
  constexpr int kSide = 2 * kReach + 1;
  constexpr int kLattices = 6;
  Vec3 best;
  for (int lattice = 0; lattice < kLattices; ++lattice) {
    const double step = radius / kReach / std::pow(4, lattice);
    const auto place = [&](Index i) {
      const auto [y, x] = std::div(static_cast<int>(i), kSide);
      return best + step * Vec3{static_cast<double>(x - kReach), static_cast<double>(y - kReach), 0};
    };
    Series misfits(Index{kSide} * kSide);
    parallel_for(std::ssize(misfits), [&](Index i) { misfits[i] = misfit_of(rays, place(i), radius); });
    best = place(std::ranges::min_element(misfits) - misfits.begin());
  }
  return best;
}

}  // namespace

LargerSample place_sample(double diameter_mm, const ProjectionSource& source, const PixelRules& rules,
                          const Scan& binned) {
  const Orbit orbit = find_orbit(flattened(binned));
  if (orbit.is_laminography())
    throw InputError(kDiameterKey, "sample_diameter_mm is for a cylinder along the axis, and not for laminography");
  const double radius = diameter_mm / 2;
  if (orbit.beam == Beam::cone && radius >= orbit.radius_mm) {
    throw InputError(kDiameterKey,
                     fmt::format("a sample of {:.6g} mm would reach the source, which is {:.6g} mm from the axis",
                                 diameter_mm, orbit.radius_mm));
  }
  const std::vector<SeenRay> rays = read_rays(source, rules, binned, orbit);
  const Vec3 centre = best_centre(rays, radius);
  const double field = orbit.radius_at(orbit.fan_reach);
  if (const double misfit = std::sqrt(std::max(misfit_of(rays, centre, radius), 0.0)); misfit > kMostMisfit) {
    throw InputError(kDiameterKey,
                     fmt::format("the views depart by {:.0f}% from those of any cylinder of {:.6g} mm; the field "
                                 "is {:.4g} mm wide. Check sample_diameter_mm, or remove it",
                                 100 * misfit, diameter_mm, 2 * field));
  }
  return {.centre_mm = horizontal(orbit.axis) + centre,
          .radius_mm = radius,
          .kept_radius_mm = std::clamp(radius - norm(centre), kKeptRadius[0] * field, kKeptRadius[1] * field),
          .axis_mm = horizontal(orbit.axis),
          .field_radius_mm = field};
}

}  // namespace tomonest
