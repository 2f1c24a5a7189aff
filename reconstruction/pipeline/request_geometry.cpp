#include "reconstruction/pipeline/request_geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reconstruction/correction/calibration.hpp"
#include "reconstruction/filtering/redundancy.hpp"
#include "reconstruction/geometry/cylinder.hpp"

namespace tomonest {
namespace {

/// In voxels. A field that is this much wider than a whole number of voxels gets no extra one.
constexpr double kOverhang = 0.25;
/// It keeps an absurd size within an Index, for `validate` to refuse.
constexpr double kMostVoxels = 1e15;

/// The heights that a volume spans by default. A plate is at most a quarter as thick as the field is wide. What all
/// views see narrows above and below the middle plane, and at the plate's faces half of its radius is left.
std::array<double, 2> usual_heights(const Orbit& orbit, double field_radius_mm) {
  if (!orbit.is_laminography()) return {orbit.z_low_mm, orbit.z_high_mm};
  const double middle = orbit.z_middle_mm;
  const double half = std::min({field_radius_mm / 4, (orbit.z_high_mm - middle) / 2, (middle - orbit.z_low_mm) / 2});
  return {middle - half, middle + half};
}

Index voxels_across(double width_mm, double voxel_mm) {
  const double voxels = std::ceil(width_mm / voxel_mm - kOverhang);
  return voxels > 1 ? static_cast<Index>(std::min(voxels, kMostVoxels)) : 1;
}

Grid grid_for(const GridRequest& wanted, const Sight& sight) {
  const Orbit& orbit = sight.orbit;
  const double radius = sight.redundancy.field_radius_mm;
  Grid grid;
  grid.center_mm = wanted.center_mm;
  grid.voxel_mm = wanted.voxel_mm.value_or(Vec3{orbit.pixel_width_mm, orbit.pixel_width_mm, orbit.pixel_height_mm});
  const Vec3 to_axis = orbit.axis - grid.center_mm;
  const auto [low, high] = usual_heights(orbit, radius);
  const Vec3 half{.x = radius + std::abs(to_axis.x),
                  .y = radius + std::abs(to_axis.y),
                  .z = std::max(high - grid.center_mm.z, grid.center_mm.z - low)};
  for (int axis = 0; axis < 3; ++axis) grid.size[axis] = voxels_across(2 * half[axis], grid.voxel_mm[axis]);
  if (wanted.size) grid.size = *wanted.size;
  validate(grid);
  return grid;
}

Orbit binned_orbit(const Request& request, const Scan& binned) {
  try {
    return find_orbit(binned);
  } catch (const InputError& error) {
    if (!request.corrections.crop) throw;
    find_orbit(flattened(request.scan));
    throw InputError("projections.crop", fmt::format("with this crop, {}", error.what()));
  }
}

}  // namespace

Scan binned_scan(const Request& request) {
  const Scan& scan = request.scan;
  const StackShape detector{.columns = scan.columns, .rows = scan.rows, .views = scan.view_count()};
  const PixelRegion crop = lay_out(request.corrections, detector).crop();
  return cropped(scan, crop.columns, crop.rows, request.corrections.binning);
}

Sight sight_of(const Request& request, const Observer& observer) {
  Sight sight{.scan = flattened(binned_scan(request))};
  sight.orbit = binned_orbit(request, sight.scan);
  sight.redundancy = redundancy_weights(sight.orbit, sight.scan.columns, request.settings.redundancy, observer);
  sight.grid = grid_for(request.grid, sight);
  return sight;
}

SystemGeometry system_in(const Sight& sight, const Scan& sampled, bool masked) {
  std::optional<double> mask_radius_mm;
  if (masked) mask_radius_mm = sight.redundancy.field_radius_mm;
  return make_system_geometry(sampled, sight.grid, sight.orbit.axis, mask_radius_mm);
}

Grid resolve_grid(const Request& request) {
  validate(request.scan);
  return request.grid.size && request.grid.voxel_mm ? grid_for(request.grid, {}) : sight_of(request).grid;
}

}  // namespace tomonest
