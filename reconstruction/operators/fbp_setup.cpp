#include "reconstruction/operators/fbp_setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/filtering/helix_detector.hpp"

namespace tomonest {
namespace {

void set_up_plain_sum(FbpSetup& setup, const PreparedScan& scan, const GridRequest& grid) {
  const Scan flat = flattened(scan.binned());
  setup.geometry =
      make_system_geometry(flat, resolve_grid(scan.full(), scan.corrections(), grid, setup.settings.redundancy));
  setup.filter = no_filter(flat.columns);
  setup.steps = scan.steps_to(flat);
}

/// What the weighted shares of all views add up to for a voxel.
double total_share(const FieldOfView& field) {
  const std::vector<double>& shares = field.redundancy.view_weights;
  if (field.helix) return field.redundancy.kind == Redundancy::offset ? 2 * kPi : kPi;
  return std::accumulate(shares.begin(), shares.end(), 0.0);
}

/// Sets the steps that make the views for the filter, from those of `detector` on. Returns the detector of those views.
Scan set_up_steps(FbpSetup& setup, const PreparedScan& scan, const Scan& detector) {
  setup.steps = scan.steps_to_reconstruct(detector);
  if (setup.settings.voxel_mean && setup.settings.filter != Filter::none)
    setup.steps.voxel_mean = VoxelMean::plan(detector, setup.field->grid, setup.field->orbit);
  if (!setup.steps.voxel_mean) return detector;
  Scan made = setup.steps.voxel_mean->made_from(detector);
  setup.steps.plain = lay_out({}, {.columns = made.columns, .rows = made.rows});
  return made;
}

/// Feldkamp's weights, or with `Filter::none` the mean over angle. A parallel helix needs no more.
void set_up_ramp(FbpSetup& setup, const PreparedScan& scan, const Tails& tails) {
  const FieldOfView& field = *setup.field;
  const Scan& flat = field.scan;
  const bool filtered = setup.settings.filter != Filter::none;
  setup.filter = filtered ? ramp_filter(field, setup.settings, tails) : no_filter(flat.columns);
  const Scan made = set_up_steps(setup, scan, flat);
  setup.geometry = system_in(field, cropped(made, setup.filter.columns(), {0, made.rows}, 1), setup.settings.mask);
  setup.geometry.distance_weighted = filtered && flat.beam == Beam::cone;
  const std::vector<double>& shares = field.redundancy.view_weights;
  const double total = total_share(field);
  for (Index view = 0; view < flat.view_count(); ++view)
    setup.geometry.views[view].weight =
        filtered ? shares[view] * view_gain(flat, field.orbit, view) : shares[view] / total;
}

/// For a helical cone: the derivative along the orbit, and Hilbert's filter.
void set_up_derivative(FbpSetup& setup, const PreparedScan& scan, const Tails& tails) {
  const FieldOfView& field = *setup.field;
  const bool filtered = setup.settings.filter != Filter::none;
  HelixDetector detector = helix_detector(field, setup.settings, tails);
  setup.filter = std::move(detector.filter);
  setup.geometry = system_in(field, set_up_steps(setup, scan, detector.scan), setup.settings.mask);
  setup.geometry.distance_weighted = filtered;
  for (Index view = 0; view < field.scan.view_count(); ++view) {
    setup.geometry.views[view].weight = field.redundancy.view_weights[view] /
                                        (filtered ? 2 * kPi * field.orbit.poses[view].radius : total_share(field));
  }
  if (!setup.steps.rebinning) setup.steps.rebinning.emplace(scan.binned(), detector.scan);
  if (!filtered) return;
  setup.gain = static_cast<float>(2 * kPi / detector.derivative.lattice.fan_step);
  setup.steps.derivative = std::move(detector.derivative);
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

void set_up_over_orbit(FbpSetup& setup, const PreparedScan& scan, const GridRequest& grid, const Observer& observer) {
  const Settings& settings = setup.settings;
  const Corrections& corrections = scan.corrections();
  const FieldOfView& field = setup.field.emplace(field_of_view(
      scan.full(), corrections, grid, settings.redundancy, settings.filter != Filter::none ? observer : Observer{}));
  const Tails tails = scan.tails(field);
  if (field.is_helical_cone()) {
    set_up_derivative(setup, scan, tails);
  } else {
    set_up_ramp(setup, scan, tails);
  }
  if (settings.filter != Filter::none) {
    setup.geometry.averaged = {.columns = window_for(settings, field.grid, field.orbit).averaged,
                               .rows = setup.steps.voxel_mean ? setup.steps.voxel_mean->rows_averaged() : 1};
  }
  require_seen(setup.geometry, grid, corrections);
  if (field.helix) warn_of_unseen_slices(field, settings.mask, observer);
}

/// The rows that any view gives to the volume, under the sampling that reaches farthest.
Range rows_used(const SystemGeometry& geometry, Device device) {
  const Footprint footprint = footprint_of(geometry, geometry.grid.box().z, widest_margin(geometry, device));
  const auto [first, last] = std::minmax_element(footprint.first_rows.begin(), footprint.first_rows.end());
  return Range{*first, *last + footprint.rows} & Range{0, geometry.rows};
}

}  // namespace

Index FbpSetup::bytes() const {
  // A slab under way has a first row and a range of counted rows for each view.
  constexpr auto kPerView = Index{sizeof(DetectorFromVoxel) + sizeof(Index) + sizeof(Range)};
  return (field ? field->bytes() : 0) + steps.bytes() + filter.bytes() + geometry.view_count() * kPerView;
}

FbpSetup set_up_fbp(const PreparedScan& scan, const GridRequest& grid, const Settings& settings,
                    const Observer& observer) {
  FbpSetup setup{.settings = settings};
  if (settings.filter == Filter::none && settings.sum_views) {
    set_up_plain_sum(setup, scan, grid);
  } else {
    set_up_over_orbit(setup, scan, grid, observer);
  }
  if (scan.corrections().needs_pattern())
    scan.find_pattern(setup.steps, rows_used(setup.geometry, settings.device), observer);
  return setup;
}

}  // namespace tomonest
