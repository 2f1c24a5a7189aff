#include "reconstruction/methods/iterative/domain.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "reconstruction/device/descent_operations.hpp"
#include "reconstruction/geometry/footprint.hpp"

namespace tomonest {
namespace {

/// In pixels at the axis. Rays one pixel apart meet every voxel of the first size, and leave no gap wider than one
/// voxel of the second, which a penalty can fill. Finer voxels are interpolated from ones as large as a pixel.
constexpr double kFinestMet = 0.6;
constexpr double kFinestFilled = 0.499;
/// Rows are used so many voxels beyond the wanted slices, so that the slices at the ends have neighbours.
constexpr double kSpareSlices = 4;
/// The radius for an object that overfills the detector, over that of the field of view.
constexpr std::array kWidening{1.2, kMostWidening};
/// Of the source's distance from the axis.
constexpr double kFarthest = 0.95;
/// Between directions: in radians, times the samples across the field. A full turn needs two views for
/// every three samples.
constexpr double kWidestGap = 3 * kPi;
/// The mean gap of an arc of 138 degrees.
constexpr double kLeastWedge = radians(10);

Vec3 pixel_at_axis(const Orbit& orbit) { return {orbit.pixel_width_mm, orbit.pixel_width_mm, orbit.pixel_height_mm}; }

/// Of the cylinder that holds the object, as far as the views tell.
double object_radius(const Orbit& orbit, const Tails& tails) {
  const double field = orbit.radius_at(orbit.fan_reach);
  const auto tail = static_cast<double>(std::max(tails[0].size(), tails[1].size()));
  return tail == 0 ? field : field * std::clamp(1 + tail * orbit.pixel_width_mm / field, kWidening[0], kWidening[1]);
}

double clear_of_sources(double radius, const Orbit& orbit) {
  for (const Pose& pose : orbit.poses) {
    if (orbit.beam == Beam::cone) radius = std::min(radius, kFarthest * pose.radius);
  }
  return radius;
}

/// The gap between the directions of the first turn that a direction at random falls into, on average.
double mean_gap(const Orbit& orbit) {
  std::vector<double> directions;
  const std::vector<double> angles = orbit.turned();
  for (const double angle : angles) {
    if (!orbit.is_helical() || std::abs(angle - angles[0]) < 2 * kPi) directions.push_back(wrap(angle, kPi));
  }
  std::ranges::sort(directions);
  double before = directions.back() - kPi;
  double squares = 0;
  for (const double direction : directions) squares += std::pow(direction - std::exchange(before, direction), 2);
  return squares / kPi;
}

/// The lowest and the highest z at which the scan's rays lie within the domain.
std::array<double, 2> heights_crossed(const Domain& domain) {
  Grid slice = domain.grid;
  slice.size[2] = 1;
  const SystemGeometry geometry = make_system_geometry(domain.scan, slice, domain.axis, domain.radius_mm);
  std::array heights{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
  for (const DetectorFromVoxel& view : geometry.views) {
    for (const Vec3 corner : geometry.outline) {
      for (const double row : {0.0, static_cast<double>(domain.scan.rows - 1)}) {
        const double slices =
            (row * view.depth.at(corner) - view.row.at(corner)) / (view.row.slope.z - row * view.depth.slope.z);
        const double z = slice.position(2, slices);
        heights = {std::min(heights[0], z), std::max(heights[1], z)};
      }
    }
  }
  return heights;
}

/// Lays all rays of a one-row scan into the wanted slice that is nearest to them.
void flatten(Domain& domain, const Orbit& orbit, const Grid& wanted) {
  const double slice = std::round(((orbit.z_low_mm + orbit.z_high_mm) / 2 - wanted.position(2, 0)) / wanted.voxel_mm.z);
  const double z = wanted.position(2, std::clamp(slice, 0.0, static_cast<double>(wanted.size[2] - 1)));
  domain.grid.size[2] = 1;
  domain.grid.center_mm.z = z;
  domain.grid.voxel_mm.z = std::max(wanted.voxel_mm.z, orbit.pixel_height_mm);
  lay_into_plane(domain.scan, z);
}

}  // namespace

void span(Grid& grid, int axis, double low_mm, double high_mm) {
  constexpr double kRounding = 1e-6;
  const double origin = grid.position(axis, 0);
  const double first = std::floor((low_mm - origin) / grid.voxel_mm[axis] + kRounding);
  const double last = std::max(std::ceil((high_mm - origin) / grid.voxel_mm[axis] - kRounding), first);
  grid.size[axis] = static_cast<Index>(std::min<double>(last - first + 1, kMaxViews));
  grid.center_mm[axis] = origin + (first + last) / 2 * grid.voxel_mm[axis];
}

void pad_rows(Grid& grid) {
  const Index more = round_up(grid.size[0], Quad<float>::kSize) - grid.size[0];
  grid.size[0] += more;
  grid.center_mm.x += static_cast<double>(more) / 2 * grid.voxel_mm.x;
}

void span_crossed_slices(Domain& domain) {
  const auto [low, high] = heights_crossed(domain);
  span(domain.grid, 2, low, high);
}

Range slices_around(const Grid& grid, const Grid& wanted) {
  const auto place = [&](Index slice) {
    const double at = (wanted.position(2, static_cast<double>(slice)) - grid.position(2, 0)) / grid.voxel_mm.z;
    return std::clamp<Index>(std::llround(at), 0, grid.size[2] - 1);
  };
  return {place(0), place(wanted.size[2] - 1) + 1};
}

Domain domain_for(const FieldOfView& field, const SystemGeometry& wanted_system, bool masked, const Tails& tails,
                  FinestVoxels finest_voxels) {
  const Scan& binned = field.scan;
  const Orbit& orbit = field.orbit;
  const Grid& wanted = wanted_system.grid;
  Domain domain{.scan = binned, .rows = {0, binned.rows}, .grid = wanted};
  domain.axis = orbit.axis;
  const double half_side = clear_of_sources(object_radius(orbit, tails), orbit);
  const double corner = masked ? 0 : wanted.farthest_from(orbit.axis);
  domain.radius_mm = clear_of_sources(std::max(half_side, corner), orbit);

  const Vec3 pixel = pixel_at_axis(orbit);
  const double finest = std::array{kFinestMet, kFinestFilled, 0.0}.at(static_cast<std::size_t>(finest_voxels));
  for (int axis = 0; axis < 3; ++axis) {
    if (wanted.voxel_mm[axis] < finest * pixel[axis]) domain.grid.voxel_mm[axis] = pixel[axis];
    domain.has_gaps = domain.has_gaps || domain.grid.voxel_mm[axis] < kFinestMet * pixel[axis];
  }
  for (int axis = 0; axis < 2; ++axis) {
    const double half_voxel = domain.grid.voxel_mm[axis] / 2;
    double low = orbit.axis[axis] - half_side + half_voxel;
    double high = orbit.axis[axis] + half_side - half_voxel;
    if (!masked) {
      low = std::min(low, wanted.position(axis, 0));
      high = std::max(high, wanted.position(axis, static_cast<double>(wanted.size[axis] - 1)));
    }
    span(domain.grid, axis, low, high);
  }

  if (binned.rows == 1) {
    flatten(domain, orbit, wanted);
  } else {
    const auto margin =
        static_cast<Index>(std::ceil(kSpareSlices * std::max(domain.grid.voxel_mm.z / pixel.z, 1.0) - 1e-6));
    // On a helix, every row passes the volume.
    if (!orbit.is_helical())
      domain.rows = domain.rows & rows_of(wanted_system, wanted.box().z, {0, binned.view_count()}, margin);
    domain.scan = cropped(binned, {0, binned.columns}, domain.rows, 1);
    span_crossed_slices(domain);
  }
  if (*std::max_element(domain.grid.size.begin(), domain.grid.size.end()) > kMaxSide) {
    throw InputError(
        "volume.voxel_mm",
        "a solver needs all voxels that the rays cross, and they are more than a grid can have; use larger "
        "voxels, or binning");
  }
  domain.wanted_slices = slices_around(domain.grid, wanted);
  const double samples = 2 * orbit.radius_at(orbit.fan_reach) / std::max(pixel.x, domain.grid.voxel_mm.x);
  domain.has_all_directions = !orbit.is_laminography() && mean_gap(orbit) * samples <= kWidestGap;
  domain.lacks_wedge = orbit.is_laminography() || mean_gap(orbit) > kLeastWedge;
  return domain;
}

}  // namespace tomonest
