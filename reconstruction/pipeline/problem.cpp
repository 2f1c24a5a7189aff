#include "reconstruction/pipeline/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/correction/rings.hpp"
#include "reconstruction/correction/survey.hpp"
#include "reconstruction/filtering/ramp.hpp"
#include "reconstruction/filtering/truncation.hpp"
#include "reconstruction/geometry/footprint.hpp"

namespace tomonest {
namespace {

Scan binned_scan(const Request& request, const PixelRegion& crop) {
  return cropped(request.scan, crop.columns, crop.rows, request.corrections.binning);
}

/// `scan` is the request's, cropped. What is wrong with it and not with the whole detector's is the crop's fault.
Orbit find_cropped_orbit(const Request& request, const Scan& scan) {
  try {
    return find_orbit(scan);
  } catch (const InputError& error) {
    if (!request.corrections.crop) throw;
    find_orbit(request.scan);
    throw InputError("projections.crop", fmt::format("with this crop, {}", error.what()));
  }
}

StackShape shape_of(const Scan& scan) { return {scan.columns, scan.rows, scan.view_count()}; }

Grid grid_for(const GridRequest& wanted, const Orbit& orbit, double field_radius_mm) {
  Grid grid;
  grid.center_mm = wanted.center_mm;
  grid.voxel_mm = wanted.voxel_mm.value_or(Vec3{orbit.pixel_width_mm, orbit.pixel_width_mm, orbit.pixel_height_mm});
  const Vec3 off = orbit.axis - grid.center_mm;
  const Vec3 half{field_radius_mm + std::abs(off.x), field_radius_mm + std::abs(off.y),
                  std::max(orbit.z_high_mm - grid.center_mm.z, grid.center_mm.z - orbit.z_low_mm)};
  for (int axis = 0; axis < 3; ++axis) {
    const double voxels = std::ceil(2 * half[axis] / grid.voxel_mm[axis] - 0.25);
    grid.size[axis] = wanted.size ? (*wanted.size)[axis] : static_cast<Index>(voxels > 1 ? std::min(voxels, 1e15) : 1);
  }
  validate(grid);
  return grid;
}

/// Where the axis falls among the columns, on average.
double axis_column(const Scan& scan, const Orbit& orbit) {
  Grid point{{1, 1, 1}, {1, 1, 1}, orbit.axis};
  point.center_mm.z = (orbit.z_low_mm + orbit.z_high_mm) / 2;
  double sum = 0;
  for (const DetectorFromVoxel& view : make_system_geometry(scan, point, orbit.axis).views) {
    sum += view.column.at_center / view.depth.at_center;
  }
  return sum / static_cast<double>(scan.view_count());
}

/// Sets the tails, the filtered width and the FFT's length.
void lay_out_rows(Problem& problem, const Scan& scan, double axis, const Survey& found, Truncation truncation) {
  RowRules& layout = problem.layout;
  const std::array<double, 2> sides{axis + 0.5, static_cast<double>(scan.columns) - 0.5 - axis};
  const bool offset = problem.redundancy.kind == Redundancy::offset;
  std::array<Index, 2> margins{};
  Index span = 0;
  for (int side = 0; side < 2; ++side) {
    if (offset && sides[side] < sides[1 - side]) {
      // The weights fade this edge to zero, and the filter's tail beyond it is needed as far as the other side reaches.
      margins[side] = static_cast<Index>(sides[1 - side] - sides[side] + 0.05 * static_cast<double>(scan.rows)) + 2;
    } else {
      problem.tails[side] = truncation_tail(found.edge_share[side], sides[side], truncation);
    }
  }
  for (int side = 0; side < 2; ++side) {
    span = std::max(span, scan.columns + std::ssize(problem.tails[side]) + margins[1 - side]);
  }
  layout.left_tail_size = static_cast<int>(problem.tails[0].size());
  layout.right_tail_size = static_cast<int>(problem.tails[1].size());
  layout.left_margin = static_cast<int>(margins[0]);
  layout.filtered_columns = static_cast<int>(scan.columns + margins[0] + margins[1]);
  layout.length = static_cast<int>(fft_length(2 * span));
}

void set_up_filter(Problem& problem, const Scan& scan, const Orbit& orbit) {
  const RedundancyWeights& redundancy = problem.redundancy;
  RayWeights& weights = problem.layout.weights;
  weights.divergence = scan.beam == Beam::cone ? 1 : 0;
  weights.bins = static_cast<int>(redundancy.bins);
  weights.redundancy_stride = std::ssize(redundancy.table) > redundancy.bins ? redundancy.bins : 0;
  if (weights.bins > 0) weights.bins_per_fan = static_cast<float>((weights.bins - 1) / (2 * redundancy.reach));
  problem.response = filter_response(problem.settings.filter, problem.settings.cutoff, problem.layout.length);
  problem.projector.distance_weighted = scan.beam == Beam::cone;
  for (Index view = 0; view < scan.view_count(); ++view) {
    problem.rays.push_back(view_rays(scan, orbit, view));
    problem.projector.views[view].weight = redundancy.view_weights[view] * view_gain(scan, orbit, view);
  }
}

/// A power of two that brings the data to about 64, in the middle of half floats' range, whatever its unit.
void scale_for_half_floats(Problem& problem, float peak) {
  const int exponent = peak > 0 && std::isfinite(peak) ? std::clamp(6 - std::ilogb(peak), -100, 100) : 0;
  problem.layout.weights.scale = std::ldexp(1.0F, exponent);
  for (DetectorFromVoxel& view : problem.projector.views) view.weight = std::ldexp(view.weight, -exponent);
}

void check_data(const Survey& found, const Corrections& corrections, const Observer& observer) {
  const bool counts = corrections.values == Values::intensity;
  if (found.repaired_share > 0.5) {
    throw InputError("projections.values",
                     counts ? "most pixels are not above the dark level, so they have no logarithm; check darks, flats "
                              "and values"
                            : "most pixels are not finite");
  }
  if (counts && found.typical < -0.2F) {
    observer.warn("most pixels are brighter than the flats or the white_level, which gives negative attenuation");
  }
}

/// The key that most likely took the volume out of the detector's sight.
const char* off_view_key(const Request& request) {
  if (request.grid.center_mm != Vec3{}) return "volume.center_mm";
  return request.corrections.crop ? "projections.crop" : "geometry.central_row";
}

void check_grid(const Request& request, const Problem& problem, const Orbit& orbit, const Observer& observer) {
  if (!sees_volume(problem.projector)) {
    throw InputError(off_view_key(request),
                     "the volume lies outside the field of view; check volume.center_mm and central_row");
  }
  const Vec3 voxel = problem.grid().voxel_mm;
  const double coarseness =
      std::min(std::min(voxel.x, voxel.y) / orbit.pixel_width_mm, voxel.z / orbit.pixel_height_mm);
  if (coarseness > 1.99) {
    observer.warn(fmt::format(
        "a voxel spans {:.1f} pixels, so most pixels go unused; 'binning: {}' under projections gives less noise",
        coarseness, static_cast<Index>(coarseness + 0.01) * problem.calibration.layout.binning));
  }
}

void remove_rings(Problem& problem, const ProjectionSource& source, Index width, Range slices,
                  const Observer& observer) {
  const Footprint footprint = footprint_of(problem.projector, slices, kPackedMargin);
  const auto [first, last] = std::minmax_element(footprint.first_rows.begin(), footprint.first_rows.end());
  const Range rows = Range{*first, *last + footprint.rows} & Range{0, problem.projector.rows};
  problem.calibration.stripes = find_stripes(source, problem.calibration.host_rules(), rows, width, observer);
}

void set_up_orbit(Problem& problem, const Scan& scan, const Request& request, const Survey& found,
                  const Observer& observer) {
  const Orbit orbit = find_cropped_orbit(request, scan);
  const Settings& settings = problem.settings;
  const bool filtered = settings.filter != Filter::none;
  problem.redundancy = redundancy_weights(orbit, scan.columns, settings.redundancy, filtered ? observer : Observer{});
  const Grid grid = grid_for(request.grid, orbit, problem.redundancy.field_radius_mm);
  if (filtered) lay_out_rows(problem, scan, axis_column(scan, orbit), found, request.corrections.truncation);
  const Range columns = Range{0, problem.layout.filtered_columns}.shifted(-problem.layout.left_margin);
  problem.projector =
      make_system_geometry(cropped(scan, columns, {0, scan.rows}, 1), grid, orbit.axis,
                           settings.mask ? std::optional(problem.redundancy.field_radius_mm) : std::nullopt);
  check_grid(request, problem, orbit, observer);
  if (filtered) return set_up_filter(problem, scan, orbit);
  double total = 0;
  for (const double weight : problem.redundancy.view_weights) total += weight;
  for (Index view = 0; view < scan.view_count(); ++view) {
    problem.projector.views[view].weight = problem.redundancy.view_weights[view] / total;
  }
}

}  // namespace

Index Problem::table_bytes() const {
  const auto per_view = Index{sizeof(ViewRays) + sizeof(DetectorFromVoxel) + 4 * sizeof(Index)};
  return calibration.bytes() + kFloatBytes * Index(redundancy.table.size() + response.size()) +
         projector.view_count() * per_view;
}

Grid resolve_grid(const Request& request) {
  validate(request.scan);
  if (request.grid.size && request.grid.voxel_mm) return grid_for(request.grid, {}, 0);
  const Scan scan = binned_scan(request, lay_out(request.corrections, shape_of(request.scan)).crop());
  const Orbit orbit = find_cropped_orbit(request, scan);
  return grid_for(request.grid, orbit,
                  redundancy_weights(orbit, scan.columns, request.settings.redundancy, {}).field_radius_mm);
}

Problem prepare(const Request& request, const ProjectionSource& source, const Observer& observer,
                std::optional<Range> slices) {
  validate(request.scan);
  const StackShape shape = source.shape();
  if (shape.columns != request.scan.columns || shape.rows != request.scan.rows ||
      shape.views != request.scan.view_count()) {
    throw InputError(fmt::format("there are {} projections of {} x {} pixels, but the geometry has {} views of {} x {}",
                                 shape.views, shape.columns, shape.rows, request.scan.view_count(),
                                 request.scan.columns, request.scan.rows));
  }
  if (!(request.settings.cutoff > 0 && request.settings.cutoff <= 1)) {
    throw InputError("reconstruction.cutoff", "cutoff is a share of the Nyquist frequency: above 0 and at most 1");
  }
  Problem problem;
  problem.settings = request.settings;
  problem.calibration = lay_out(request.corrections, shape);
  measure(problem.calibration, request.corrections, source, observer);
  const Survey found = survey(source, problem.calibration.host_rules());
  check_data(found, request.corrections, observer);

  const Scan scan = binned_scan(request, problem.calibration.crop());
  problem.layout.length = problem.layout.filtered_columns = static_cast<int>(scan.columns);
  if (request.settings.filter == Filter::none && request.settings.sum_views) {
    problem.projector =
        make_system_geometry(scan, resolve_grid(request));  // it needs no orbit, so any trajectory will do
  } else {
    set_up_orbit(problem, scan, request, found, observer);
  }
  scale_for_half_floats(problem, found.peak);
  problem.packing = plan_packing(problem.projector);
  if (request.corrections.rings > 0) {
    remove_rings(problem, source, request.corrections.rings, slices.value_or(problem.grid().box().z), observer);
  }
  return problem;
}

}  // namespace tomonest
