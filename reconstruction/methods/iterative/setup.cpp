#include "reconstruction/methods/iterative/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/methods/iterative/known.hpp"
#include "reconstruction/methods/iterative/region.hpp"

namespace tomonest {
namespace {

/// The counts of groups that halve well. A group needs a few views, or its steps are too unlike the others'.
constexpr std::array<Index, 7> kGroupCounts{12, 8, 6, 4, 3, 2, 1};
constexpr Index kFewestGroupViews = 5;
/// The surroundings need only fit the views in their broad features, which settle first.
constexpr Index kCoarsePasses = 3;

/// A grid that is stated in full allows any trajectory.
bool follows_an_orbit(const PreparedScan& scan, const GridRequest& grid, Redundancy redundancy) {
  try {
    require_orbit(scan.full(), scan.corrections(), redundancy);
    return true;
  } catch (const InputError& error) {
    if (grid.size && grid.voxel_mm) return false;
    throw InputError(error.key(), std::string(error.what()) +
                                      ". With volume.size and volume.voxel_mm, a solver takes any trajectory");
  }
}

/// Each group gets its share of the views that are not `light`.
void group_views(IterativeSetup& setup, const std::vector<bool>& light) {
  const Index views = setup.domain.scan.view_count();
  std::vector<Index> by_angle(views);
  std::iota(by_angle.begin(), by_angle.end(), 0);
  if (setup.field) {
    const auto angle = [&](Index view) { return wrap(setup.field->orbit.poses[view].angle, 2 * kPi); };
    std::stable_sort(by_angle.begin(), by_angle.end(), [&](Index a, Index b) { return angle(a) < angle(b); });
  }
  const Index used =
      std::ranges::stable_partition(by_angle, [&](Index view) { return !light[view]; }).begin() - by_angle.begin();
  const Index count = *std::find_if(kGroupCounts.begin(), kGroupCounts.end(),
                                    [&](Index groups) { return groups == 1 || groups * kFewestGroupViews <= used; });
  setup.places.resize(views);
  Index placed = 0;
  for (Index group = 0; group < count; ++group) {
    for (Index i = phase_of(group, count); i < views; i += count) setup.places[by_angle[i]] = placed++;
    // Strips take views in pairs, so an odd one goes to the next group.
    const Index end = group + 1 < count ? placed / 2 * 2 : views;
    setup.groups.push_back({group > 0 ? setup.groups.back().end : 0, end});
  }
}

void trace_rays(IterativeSetup& setup) {
  Scan ordered = setup.domain.scan;
  for (Index view = 0; view < ordered.view_count(); ++view)
    ordered.views[setup.places[view]] = setup.domain.scan.views[view];
  setup.geometry = make_ray_geometry(ordered, setup.domain.grid, setup.domain.axis, setup.domain.radius_mm);
}

/// Gives the setup the region's domain, and its surroundings a setup of their own.
void set_up_region(IterativeSetup& setup, const Region& region) {
  const auto coarse = std::make_shared<IterativeSetup>(setup);
  // Where the object overfills the detector, the start is only a guess.
  coarse->settings.passes = setup.tails == Tails{} ? std::optional(kCoarsePasses) : std::nullopt;
  coarse->domain = region.coarse;
  coarse->joined = {.group = static_cast<int>(Region::kCoarseness),
                    .columns = static_cast<int>(setup.domain.scan.columns)};
  coarse->hollow = region.coarse_hollow;
  for (std::vector<float>& tail : coarse->tails) {
    const std::vector<float> fine = std::exchange(tail, {});
    for (Index i = Region::kCoarseness - 1; i < std::ssize(fine); i += Region::kCoarseness) tail.push_back(fine[i]);
  }
  trace_rays(*coarse);
  setup.domain = region.fine;
  setup.hollow = region.fine_hollow;
  setup.surroundings = coarse;
}

}  // namespace

Index IterativeSetup::bytes() const {
  constexpr auto kPerView = Index{sizeof(DetectorFromVoxel) + sizeof(View) + sizeof(Index)};
  return scan.bytes() + scan.source().held_bytes() + (field ? field->bytes() : 0) + steps.bytes() + geometry.bytes() +
         wanted.view_count() * kPerView +
         (surroundings ? surroundings->geometry.bytes() + wanted.view_count() * kPerView : 0);
}

IterativeSetup set_up_iterative(const PreparedScan& scan, const GridRequest& grid, const Settings& settings,
                                const SolverTraits& traits, const Observer& observer) {
  const Corrections& corrections = scan.corrections();
  const Scan flat = flattened(scan.binned());
  IterativeSetup setup{.scan = scan, .settings = settings, .traits = traits};
  if (settings.knowledge) setup.known = placed(*settings.knowledge, scan, settings);
  if (follows_an_orbit(scan, grid, settings.redundancy)) {
    const FieldOfView& field = setup.field.emplace(
        field_of_view(scan.full(), corrections, grid, redundancy_for(scan.full(), corrections, settings), observer));
    setup.tails = scan.tails(field);
    setup.wanted = system_in(field, flat, settings.mask);
    if (flat.rows == 1) setup.wanted.seen_shares.clear();  // its rays are laid into the nearest slice
    require_seen(setup.wanted, grid, corrections);
    // A support and a prior speak of the wanted voxels, so those are not interpolated from larger ones.
    const FinestVoxels finest = setup.known.support || setup.known.prior ? FinestVoxels::any
                                : traits.regularised                     ? FinestVoxels::filled
                                                                         : FinestVoxels::met;
    setup.domain = domain_for(field, setup.wanted, settings.mask, setup.tails, finest);
  } else {
    const Grid stated = resolve_grid(scan.full(), corrections, grid, settings.redundancy);
    setup.wanted = make_system_geometry(flat, stated);
    setup.domain = free_domain(flat, stated, scan.survey());
  }
  const std::vector<bool> light = light_views(setup);
  if (std::ranges::count(light, true) > 0) setup.domain.has_all_directions = false;
  // Streaks go in many small steps, which add up.
  if (!setup.domain.has_all_directions) setup.traits.settled = traits.settled_means;
  if (traits.regularised) pad_rows(setup.domain.grid);
  setup.steps = scan.steps_to_reconstruct(flat);
  setup.steps.to_fit = true;
  if (setup.steps.shadow) setup.domain.has_gaps = true;
  scan.find_pattern(setup.steps, setup.domain.rows, observer);

  group_views(setup, light);
  // Beside metal, and with no penalty, a coarse grid would be too far from the fine one. What the user knows is
  // of the fine one.
  if (traits.regularised && !setup.steps.shadow && !settings.knowledge) {
    if (const std::optional<Region> region = region_in(setup.domain, setup.wanted.grid)) set_up_region(setup, *region);
  }
  trace_rays(setup);
  return setup;
}

}  // namespace tomonest
