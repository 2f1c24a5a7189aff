#include "reconstruction/methods/iterative/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/methods/iterative/output.hpp"
#include "reconstruction/methods/iterative/prepared_source.hpp"
#include "reconstruction/methods/solvers/sample.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

/// The counts of groups that halve well. A group needs a few views, or its steps are too unlike the others'.
constexpr std::array<Index, 7> kGroupCounts{12, 8, 6, 4, 3, 2, 1};
constexpr Index kFewestGroupViews = 5;
/// Reading the scan and writing the volume take at most one part in this many of the host's budget.
constexpr Index kLaneParts = 8;

void check_settings(const Settings& settings) {
  if (settings.method == Method::fbp)
    throw InputError("reconstruction.method", "method: fbp does not iterate; choose iterative, cgls or sirt");
  if (!(settings.strength > 0 && settings.strength <= kMostStrength))
    throw InputError("reconstruction.strength", fmt::format("strength must be above 0 and at most {}", kMostStrength));
  if (settings.passes && (*settings.passes < 1 || *settings.passes > kMostPasses))
    throw InputError("reconstruction.passes", fmt::format("passes must be from 1 to {}, or auto", kMostPasses));
  if (settings.method == Method::cgls && settings.sampling == Sampling::strips) {
    throw InputError(
        "reconstruction.sampling",
        "method: cgls needs projectors that are exact transposes, which strips are not; use auto or exact");
  }
}

/// A request that states its whole grid may have any trajectory.
std::optional<Orbit> orbit_of(const Request& request, const Observer& observer) {
  try {
    return orbit_over_field(request);
  } catch (const InputError& error) {
    if (request.grid.size && request.grid.voxel_mm) {
      observer.warn(fmt::format("the solver cannot pad the volume, which must therefore hold the whole object ({})",
                                error.what()));
      return std::nullopt;
    }
    throw InputError(error.key(), std::string(error.what()) +
                                      ". With volume.size and volume.voxel_mm, a solver takes any trajectory");
  }
}

void group_views(IterativeSetup& setup, const std::optional<Orbit>& orbit) {
  const Index views = setup.domain.scan.view_count();
  std::vector<Index> by_angle(views);
  std::iota(by_angle.begin(), by_angle.end(), 0);
  if (orbit) {
    const auto angle = [&](Index view) { return wrap(orbit->poses[view].angle, 2 * kPi); };
    std::stable_sort(by_angle.begin(), by_angle.end(), [&](Index a, Index b) { return angle(a) < angle(b); });
  }
  const Index count = *std::find_if(kGroupCounts.begin(), kGroupCounts.end(),
                                    [&](Index groups) { return groups == 1 || groups * kFewestGroupViews <= views; });
  setup.places.resize(views);
  Index placed = 0;
  for (Index group = 0; group < count; ++group) {
    for (Index i = group; i < views; i += count) setup.places[by_angle[i]] = placed++;
    // Strips take views in pairs, so an odd one goes to the next group.
    const Index end = group + 1 < count ? placed / 2 * 2 : views;
    setup.groups.push_back({group > 0 ? setup.groups.back().end : 0, end});
  }
}

Workload workload_of(const IterativeSetup& setup) {
  Workload workload;
  for (const Range group : setup.groups) workload.views = std::max(workload.views, group.size());
  const auto [columns, rows, views] = setup.geometry.view_size();
  // Those that gain most from being near the device come first.
  workload.stores.push_back({"spare", StoreKind::views, {columns, rows, workload.views}});
  for (const SolverTraits::Array& array : setup.traits.arrays) {
    if (array.kind == StoreKind::volume) workload.stores.push_back(setup.shape_of(array));
  }
  workload.stores.push_back(setup.shape_of({"volume"}));
  workload.stores.push_back(setup.shape_of({"measured", StoreKind::views}));
  for (const SolverTraits::Array& array : setup.traits.arrays) {
    if (array.kind == StoreKind::views) workload.stores.push_back(setup.shape_of(array));
  }
  return workload;
}

}  // namespace

IterativeSetup set_up_iterative(const Request& request, const ProjectionSource& source, const Observer& observer) {
  check_settings(request.settings);
  validate(request.scan);
  const Scan binned = binned_scan(request);
  const std::optional<Orbit> orbit = orbit_of(request, observer);

  Request analytic = request;
  // Stripes are found with the rows that each process loads.
  analytic.corrections.rings = 0;
  analytic.corrections.stripes = false;
  analytic.settings.filter = orbit ? Filter::ramp : Filter::none;
  analytic.settings.sum_views = !orbit;
  IterativeSetup setup{.analytic = set_up_fdk(analytic, source, observer),
                       .traits = traits_of(request.settings.method)};
  setup.analytic.settings = request.settings;
  const Scan flat = flattened(binned);
  setup.preparation = preparation_for(request.corrections, binned, flat);
  setup.domain = domain_for(flat, orbit, setup.analytic);
  group_views(setup, orbit);
  Scan ordered = setup.domain.scan;
  for (Index view = 0; view < ordered.view_count(); ++view)
    ordered.views[setup.places[view]] = setup.domain.scan.views[view];
  setup.geometry = make_ray_geometry(ordered, setup.domain.grid, setup.domain.axis, setup.domain.radius_mm);
  return setup;
}

ProjectorMaker projectors_for(const IterativeSetup& setup, Sampling sampling, Target& target,
                              const Observer& observer) {
  return choose_projector({.geometry = setup.geometry.system,
                           .rays = &setup.geometry,
                           .matched = setup.traits.matched,
                           .sampling = sampling,
                           .launch = setup.settings().launch,
                           .observer = observer},
                          target);
}

Target choose_target(const IterativeSetup& setup, const Observer& observer, int local_rank) {
  Target target = choose_devices(setup.settings(), observer, local_rank);
  projectors_for(setup, setup.settings().sampling, target, observer);
  return target;
}

Plan plan_iterative(const IterativeSetup& setup, const Target& target, const ProjectionSource& source,
                    const VolumeSink& sink, const Assignment& assignment) {
  Budgets budgets{.host_memory = setup.settings().host_memory, .gpu_memory = setup.settings().gpu_memory};
  const Calibration& calibration = setup.analytic.calibration;
  const Index raw_bytes =
      calibration.layout.raw_rows(setup.preparation.rows_needed(setup.domain.rows)).size() * source.shape().row_bytes();
  const PreparedSource prepared(source, calibration, setup.preparation);
  const Index read_bytes = setup.preparation.empty()
                               ? raw_bytes + source.scratch_bytes()
                               : prepared.shape().rows * prepared.shape().row_bytes() + prepared.scratch_bytes();
  const Index reader_bytes = read_bytes + kStretchFloats * kFloatBytes;
  const Index writer_bytes = output_bytes(setup.domain.grid, setup.analytic.geometry.grid, sink);
  const Index for_lanes = budgets.allowed(target, assignment).host / kLaneParts;
  const auto readers = static_cast<int>(std::clamp<Index>(for_lanes / reader_bytes, 1, thread_count()));
  const auto writers = static_cast<int>(std::clamp<Index>(for_lanes / writer_bytes, 1, thread_count()));
  budgets.shared_bytes = setup.analytic.bytes() + setup.geometry.bytes() + source.held_bytes() + sink.held_bytes() +
                         2 * kSampleFloats * kFloatBytes + calibration.bytes() + setup.preparation.bytes() +
                         std::max(readers * reader_bytes, writers * writer_bytes);

  const Observer nobody;
  Target chosen = target;
  Plan plan = plan_transform(setup.geometry, projectors_for(setup, target.sampling, chosen, nobody), workload_of(setup),
                             target, budgets, assignment);
  plan.readers = std::min(plan.readers, readers);
  plan.writers = writers;
  const Index views = setup.geometry.system.view_count();
  for (const StoreShape& shape : setup.kept()) plan.checkpoint_bytes += 2 * kFloatBytes * shape.box().count();
  plan.bytes_to_read = views * raw_bytes;
  return plan;
}

}  // namespace tomonest
