#include "reconstruction/views/field_of_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/views/correction/calibration.hpp"
#include "reconstruction/views/filtering/redundancy.hpp"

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

/// The slices that a helix sees whole, or as many of them as lie evenly about a centre that is given.
void span_helix(Grid& grid, const Helix& helix, bool has_center) {
  const auto [low, high] = helix.seen_mm();
  if (!has_center && grid.center_mm.z == 0) grid.center_mm.z = (low + high) / 2;
  const double half = std::min(high - grid.center_mm.z, grid.center_mm.z - low);
  grid.size[2] = static_cast<Index>(std::clamp(2 * half / grid.voxel_mm.z, 1.0, kMostVoxels));
}

Grid grid_for(const GridRequest& wanted, const FieldOfView& field) {
  const Orbit& orbit = field.orbit;
  const double radius = field.redundancy.field_radius_mm;
  Grid grid;
  grid.center_mm = wanted.center_mm;
  grid.voxel_mm = wanted.voxel_mm.value_or(Vec3{orbit.pixel_width_mm, orbit.pixel_width_mm, orbit.pixel_height_mm});
  const Vec3 to_axis = orbit.axis - grid.center_mm;
  const auto [low, high] = usual_heights(orbit, radius);
  const Vec3 half{.x = radius + std::abs(to_axis.x),
                  .y = radius + std::abs(to_axis.y),
                  .z = std::max(high - grid.center_mm.z, grid.center_mm.z - low)};
  for (int axis = 0; axis < 3; ++axis) grid.size[axis] = voxels_across(2 * half[axis], grid.voxel_mm[axis]);
  if (field.helix && !wanted.size) span_helix(grid, *field.helix, wanted.has_center);
  if (wanted.size) grid.size = *wanted.size;
  validate(grid);
  return grid;
}

/// A volume that is narrower than the field allows a larger pitch.
Helix helix_for(const GridRequest& wanted, const FieldOfView& field) {
  double radius = field.redundancy.field_radius_mm;
  if (wanted.size) radius = std::min(radius, grid_for(wanted, field).farthest_from(field.orbit.axis));
  return {field.scan, field.orbit, radius, field.redundancy.kind != Redundancy::offset};
}

/// A half fan needs about half the pitch. Where it would leave gaps, `auto` keeps to the field of the short side, if
/// that is at least half as wide.
void add_helix(const GridRequest& wanted, Redundancy redundancy, FieldOfView& field) {
  const Orbit& orbit = field.orbit;
  field.helix = helix_for(wanted, field);
  const bool nearly_centred = std::max(-orbit.fan_low, orbit.fan_high) < 2 * std::min(-orbit.fan_low, orbit.fan_high);
  if (redundancy == Redundancy::automatic && nearly_centred && field.helix->has_gaps()) {
    field.redundancy = redundancy_weights(orbit, field.scan.columns, Redundancy::full, {});
    field.helix = helix_for(wanted, field);
  }
  field.helix->require_whole();
}

Orbit binned_orbit(const Scan& scan, const Corrections& corrections, const Scan& binned) {
  try {
    return find_orbit(binned);
  } catch (const InputError& error) {
    if (!corrections.crop) throw;
    find_orbit(flattened(scan));
    throw InputError("projections.crop", fmt::format("with this crop, {}", error.what()));
  }
}

FieldOfView field_without_grid(const Scan& scan, const Corrections& corrections, const GridRequest& wanted,
                               Redundancy redundancy, const Observer& observer) {
  FieldOfView field{.scan = flattened(binned_scan(scan, corrections))};
  field.orbit = binned_orbit(scan, corrections, field.scan);
  field.redundancy = redundancy_weights(field.orbit, field.scan.columns, redundancy, observer);
  if (field.orbit.is_helical()) add_helix(wanted, redundancy, field);
  return field;
}

}  // namespace

Scan binned_scan(const Scan& scan, const Corrections& corrections) {
  const PixelRegion crop = crop_of(corrections, {.columns = scan.columns, .rows = scan.rows});
  return cropped(scan, crop.columns, crop.rows, corrections.binning);
}

double FieldOfView::views_in_turn() const {
  return static_cast<double>(scan.view_count()) / (helix ? std::max(redundancy.arc_deg / 360, 1.0) : 1);
}

double FieldOfView::samples_across() const {
  return std::min(2 * redundancy.field_radius_mm / grid.voxel_mm.x, static_cast<double>(scan.columns));
}

Index FieldOfView::bytes() const {
  return scan.view_count() * Index{sizeof(View) + sizeof(Pose) + sizeof(double)} +
         std::ssize(redundancy.table) * kFloatBytes;
}

FieldOfView field_of_view(const Scan& scan, const Corrections& corrections, const GridRequest& wanted,
                          Redundancy redundancy, const Observer& observer) {
  FieldOfView field = field_without_grid(scan, corrections, wanted, redundancy, observer);
  field.grid = grid_for(wanted, field);
  return field;
}

Grid resolve_grid(const Scan& scan, const Corrections& corrections, const GridRequest& wanted, Redundancy redundancy) {
  validate(scan);
  if (wanted.size && wanted.voxel_mm) return grid_for(wanted, {});
  return field_of_view(scan, corrections, wanted, redundancy).grid;
}

void require_orbit(const Scan& scan, const Corrections& corrections, Redundancy redundancy) {
  field_without_grid(scan, corrections, {}, redundancy, {});
}

Redundancy redundancy_for(const Scan& scan, const Corrections& corrections, const Settings& settings) {
  if (settings.method == Method::fbp || settings.redundancy != Redundancy::automatic) return settings.redundancy;
  validate(scan);
  const bool is_half_fan =
      has_orbit(scan, corrections) && is_half_fan_for_solver(find_orbit(flattened(binned_scan(scan, corrections))));
  return is_half_fan ? Redundancy::offset : Redundancy::automatic;
}

bool has_orbit(const Scan& scan, const Corrections& corrections) {
  const Scan binned = binned_scan(scan, corrections);
  try {
    find_orbit(flattened(binned));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

SystemGeometry system_in(const FieldOfView& field, const Scan& sampled, bool masked) {
  std::optional<double> mask_radius_mm;
  if (masked) mask_radius_mm = field.redundancy.field_radius_mm;
  SystemGeometry geometry = make_system_geometry(sampled, field.grid, field.orbit.axis, mask_radius_mm);
  if (field.helix) field.helix->weigh(geometry, masked);
  if (masked && !field.helix) mask_unseen_rims(geometry);
  return geometry;
}

VoxelMask field_mask(const FieldOfView& field, const Grid& grid) {
  return make_system_geometry(field.scan, grid, field.orbit.axis, field.redundancy.field_radius_mm).mask;
}

void require_seen(const SystemGeometry& geometry, const GridRequest& wanted, const Corrections& corrections) {
  const std::vector<float>& shares = geometry.seen_shares;
  if (sees_volume(geometry) && (shares.empty() || std::ranges::max(shares) > 0)) return;
  const char* detector_key = corrections.crop ? "projections.crop" : "geometry.central_row";
  throw InputError(wanted.center_mm != Vec3{} ? "volume.center_mm" : detector_key,
                   "the volume lies outside the field of view; check volume.center_mm, crop and central_row");
}

}  // namespace tomonest
