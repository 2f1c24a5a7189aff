#include "reconstruction/operators/fdk_setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reconstruction/estimation/rise.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/correction/rings.hpp"
#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/filtering/helix_detector.hpp"

namespace tomonest {
namespace {

/// So that a voxel of two pixels, less a rounding error, counts as two.
constexpr double kPixelSlack = 0.01;

void check_request(const Request& request, const StackShape& shape) {
  const Scan& scan = request.scan;
  validate(scan);
  if (shape.columns != scan.columns || shape.rows != scan.rows || shape.views != scan.view_count()) {
    throw InputError(fmt::format("there are {} projections of {} x {} pixels, but the geometry has {} views of {} x {}",
                                 shape.views, shape.columns, shape.rows, scan.view_count(), scan.columns, scan.rows));
  }
  if (!(request.settings.cutoff > 0 && request.settings.cutoff <= 1)) {
    throw InputError("reconstruction.cutoff", "cutoff is a share of the Nyquist frequency: above 0 and at most 1");
  }
}

void check_data(const Survey& found, Values values, PixelType type) {
  if (found.repaired_share <= 0.5) return;
  if (values != Values::intensity) throw InputError("projections.files", "most pixels are not finite");
  const bool may_wrap = std::isfinite(wrapped_below(type));
  throw InputError(
      "projections.values",
      fmt::format("most pixels are not above the dark level, so they have no logarithm; check darks and "
                  "flats, and whether values should be line_integrals{}",
                  may_wrap ? " or the counts have wrapped around in the signed type " + name_of(type) : ""));
}

/// The key that most likely took the volume out of the detector's sight.
const char* off_view_key(const Request& request) {
  if (request.grid.center_mm != Vec3{}) return "volume.center_mm";
  return request.corrections.crop ? "projections.crop" : "geometry.central_row";
}

void check_grid(const Request& request, const SystemGeometry& geometry, const Orbit& orbit, const Observer& observer) {
  if (!sees_volume(geometry)) {
    throw InputError(off_view_key(request),
                     "the volume lies outside the field of view; check volume.center_mm, crop and central_row");
  }
  const Vec3 voxel = geometry.grid.voxel_mm;
  const double pixels = std::min(std::min(voxel.x, voxel.y) / orbit.pixel_width_mm, voxel.z / orbit.pixel_height_mm);
  const auto whole_pixels = static_cast<Index>(pixels + kPixelSlack);
  if (whole_pixels >= 2 && request.settings.method == Method::fbp) {
    observer.warn(fmt::format(
        "a voxel spans {:.1f} pixels, so most pixels go unused; 'binning: {}' under projections gives less noise",
        pixels, whole_pixels * request.corrections.binning));
  }
}

/// The parts that must agree on the filtered views' columns and on their scale.
struct Weighting {
  RowFilter filter;
  SystemGeometry geometry;
  Preparation preparation;
};

/// It needs no orbit, so any trajectory will do.
Weighting plain_sum(const Request& request) {
  const Scan binned = binned_scan(request);
  const Scan flat = flattened(binned);
  return {.filter = no_filter(flat.columns),
          .geometry = make_system_geometry(flat, resolve_grid(request)),
          .preparation = preparation_for(request.corrections, binned, flat)};
}

/// What the weighted shares of all views add up to for a voxel.
double total_share(const FieldOfView& field) {
  const std::vector<double>& shares = field.redundancy.view_weights;
  if (field.helix) return field.redundancy.kind == Redundancy::offset ? 2 * kPi : kPi;
  return std::accumulate(shares.begin(), shares.end(), 0.0);
}

/// Feldkamp's weights, or with `Filter::none` the mean over angle. A parallel helix needs no more.
Weighting with_ramp(const Request& request, const FieldOfView& field, const Survey& found) {
  const Settings& settings = request.settings;
  const bool filtered = settings.filter != Filter::none;
  const Scan& scan = field.scan;
  RowFilter filter =
      filtered ? ramp_filter(scan, field.orbit, field.redundancy, settings, found, request.corrections.truncation)
               : no_filter(scan.columns, field.redundancy);
  SystemGeometry geometry = system_in(field, cropped(scan, filter.columns(), {0, scan.rows}, 1), settings.mask);
  geometry.distance_weighted = filtered && scan.beam == Beam::cone;
  const std::vector<double>& shares = field.redundancy.view_weights;
  const double total = total_share(field);
  for (Index view = 0; view < scan.view_count(); ++view) {
    geometry.views[view].weight = filtered ? shares[view] * view_gain(scan, field.orbit, view) : shares[view] / total;
  }
  return {.filter = std::move(filter),
          .geometry = std::move(geometry),
          .preparation = preparation_for(request.corrections, binned_scan(request), scan)};
}

/// For a helical cone: the derivative along the orbit, and Hilbert's filter.
Weighting with_derivative(const Request& request, const FieldOfView& field, const Survey& found) {
  const bool filtered = request.settings.filter != Filter::none;
  HelixDetector detector = helix_detector(field.scan, field.orbit, *field.helix, field.redundancy, request.settings,
                                          found, request.corrections.truncation);
  const Scan binned = binned_scan(request);
  Weighting weighting{.filter = std::move(detector.filter),
                      .geometry = system_in(field, detector.scan, request.settings.mask),
                      .preparation = preparation_for(request.corrections, binned, detector.scan)};
  if (!weighting.preparation.rebinning) weighting.preparation.rebinning.emplace(binned, detector.scan);
  if (filtered) weighting.preparation.derivative = std::move(detector.derivative);
  weighting.geometry.distance_weighted = filtered;
  for (Index view = 0; view < binned.view_count(); ++view) {
    weighting.geometry.views[view].weight = field.redundancy.view_weights[view] /
                                            (filtered ? 2 * kPi * field.orbit.poses[view].radius : total_share(field));
  }
  return weighting;
}

void warn_of_unseen_slices(const FieldOfView& field, bool masked, const Observer& observer) {
  const Grid& grid = field.grid;
  const auto [low, high] = field.helix->seen_mm();
  if (grid.position(2, 0) >= low && grid.position(2, static_cast<double>(grid.size[2] - 1)) <= high) return;
  observer.warn(
      fmt::format("the helix sees whole slices only from z = {:.4g} to {:.4g} mm; beyond that, voxels that some "
                  "direction misses are {}",
                  low, high, masked ? "zero" : "wrong"));
}

Weighting over_orbit(const Request& request, const Survey& found, const Observer& observer) {
  const FieldOfView field = field_of_view(request, request.settings.filter != Filter::none ? observer : Observer{});
  Weighting weighting = field.helix && field.scan.beam == Beam::cone ? with_derivative(request, field, found)
                                                                     : with_ramp(request, field, found);
  check_grid(request, weighting.geometry, field.orbit, observer);
  if (field.helix && request.settings.method == Method::fbp)
    warn_of_unseen_slices(field, request.settings.mask, observer);
  return weighting;
}

void warn_of_wrong_rise(const Request& request, const ProjectionSource& source, const PixelRules& rules, Range views,
                        const Observer& observer) {
  const FieldOfView field = field_of_view(request);
  const std::vector<double> turned = field.orbit.turned();
  const double rows_per_mm = std::copysign(1 / field.orbit.pixel_height_mm, field.scan.views[0].row_step.z);
  std::vector<double> rises;
  for (Index view = views.begin; view < views.end; ++view)
    rises.push_back(rows_per_mm * field.orbit.rise_mm * turned[view]);
  if (rise_in_images(source, rules, rises, views.begin) != Rise::reversed) return;
  observer.warn(
      "the sample moves along the rows the other way than the helix says; negate helix_mm_per_turn, or flip the rows");
}

/// The filter multiplies by a power of two and the views' weights divide by it, so the data's unit does not matter.
Weighting scaled_for_half_floats(Weighting weighting, float peak) {
  const int exponent = std::ilogb(half_float_scale(peak));
  weighting.filter.sizes.weights.scale = std::ldexp(1.0F, exponent);
  for (DetectorFromVoxel& view : weighting.geometry.views) view.weight = std::ldexp(view.weight, -exponent);
  return weighting;
}

/// The rows that any view gives to `slices`, under the sampling that reaches farthest.
Range rows_used(const SystemGeometry& geometry, Range slices, const Settings& settings) {
  const Footprint footprint = footprint_of(geometry, slices, widest_margin(geometry, settings.device));
  const auto [first, last] = std::minmax_element(footprint.first_rows.begin(), footprint.first_rows.end());
  return Range{*first, *last + footprint.rows} & Range{0, geometry.rows};
}

/// The rows that are read from every view, or else those of the first view.
Range rows_shared(const SystemGeometry& geometry, Range slices) {
  const Footprint footprint = footprint_of(geometry, slices, 0);
  const Range detector{0, geometry.rows};
  if (geometry.is_helical()) return detector;
  Range rows = detector;
  for (Index view = 0; view < geometry.view_count(); ++view) rows = rows & footprint.window(view);
  if (rows.empty()) rows = footprint.window(0) & detector;
  return rows.empty() ? detector : rows;
}

}  // namespace

Index FdkSetup::bytes() const {
  // A slab under way has a first row and a range of counted rows for each view, and the redundancy a weight.
  constexpr auto kPerView = Index{sizeof(DetectorFromVoxel) + sizeof(Index) + sizeof(Range) + sizeof(double)};
  return calibration.bytes() + preparation.bytes() + filter.bytes() + geometry.view_count() * kPerView;
}

FdkSetup set_up_fdk(const Request& request, const ProjectionSource& source, const Observer& observer,
                    std::optional<Range> slices) {
  const Settings& settings = request.settings;
  const Corrections& corrections = request.corrections;
  check_request(request, source.shape());
  Calibration calibration = lay_out(corrections, source.shape());
  measure(calibration, corrections, source, observer);
  Survey found = survey(source, calibration.host_rules());
  check_data(found, corrections.values, source.shape().type);

  const bool plain = settings.filter == Filter::none && settings.sum_views;
  Weighting weighting = plain ? plain_sum(request) : over_orbit(request, found, observer);
  const float peak = found.usual_peak > 0 ? found.usual_peak : first_peak(source, calibration.host_rules(), observer);
  auto [filter, geometry, preparation] = scaled_for_half_floats(std::move(weighting), peak);
  const Range wanted = slices.value_or(geometry.grid.box().z);
  if (geometry.is_helical())
    warn_of_wrong_rise(request, source, calibration.host_rules(), views_of(geometry, wanted, 0), observer);
  const Range shared_rows = calibration.layout.raw_rows(preparation.rows_needed(rows_shared(geometry, wanted)));
  if (corrections.needs_pattern())
    find_pattern(calibration, preparation, corrections, source, rows_used(geometry, wanted, settings), observer);
  return {.settings = settings,
          .calibration = std::move(calibration),
          .filter = std::move(filter),
          .geometry = std::move(geometry),
          .survey = std::move(found),
          .shared_rows = shared_rows,
          .preparation = std::move(preparation)};
}

void find_pattern(Calibration& calibration, Preparation& preparation, const Corrections& corrections,
                  const ProjectionSource& source, Range rows, const Observer& observer) {
  if (!preparation.empty()) rows = preparation.rows_needed(preparation.plain.layout.raw_rows(rows));
  if (corrections.rings > 0)
    calibration.stripes = find_stripes(source, calibration.host_rules(), rows, corrections.rings, observer);
  if (preparation.stripes) preparation.stripes->find(source, calibration.host_rules(), rows, observer);
}

}  // namespace tomonest
