#include "reconstruction/methods/iterative/known.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/series.hpp"
#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/methods/iterative/hull.hpp"
#include "reconstruction/methods/iterative/lattices.hpp"
#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"

namespace tomonest {
namespace {

constexpr const char* kSupportKey = "reconstruction.support";
constexpr const char* kEmpty = "the support leaves nothing: it is 0 in all of the field of view";
/// Of the squares of the rays through the object. Spots and the voxels' coarseness account for less.
constexpr double kLeastMissedShare = 0.002;

void place(KnownVolume& volume, const Grid& whole, const std::string& name) {
  const std::string key = "reconstruction." + name;
  const auto [x, y, z] = volume.size;
  if (!volume.place && (x != whole.size[0] || y != whole.size[1] || (z != whole.size[2] && z != 1))) {
    throw InputError(
        key, fmt::format("the {} has {} voxels, but the volume has {}; it must match that, or one slice of it", name,
                         fmt::join(volume.size, " x "), fmt::join(whole.size, " x ")));
  }
  volume.place = volume.place.value_or(whole);
  volume.place->size = volume.size;
  volume.read_slice = [=, read = volume.read_slice](Index slice) {
    std::vector<float> values = read(slice);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
      throw InputError(key, fmt::format("slice {} of the {} has values that are not finite", slice, name));
    return values;
  };
}

void write_into(const Problem& problem, const KnownVolume& given, Beyond across, Beyond along_z) {
  const Plan& plan = problem.devices.plan();
  problem.devices.wait();
  overlay(given, across, along_z, problem.volume, problem.geometry.grid(),
          plan.shares.own(problem.volume.box(), StoreKind::volume).z, plan.writers);
}

/// The share of the object that is seen by rays that miss all voxels that are 1. The volume's others are 0.
double missed_share(const Problem& problem) {
  const float least = least_through_object(sample_views(problem));
  const auto grazing = static_cast<float>(problem.geometry.grid().voxel_mm.x / 10);
  ExactSum missed;
  ExactSum all;
  for (const Range group : problem.groups) {
    const Store lengths = problem.residual_for(group);
    problem.transform.forward(problem.volume, lengths, group, 1);
    missed.merge(problem.devices.on_views(SumShortRays{least, grazing}, {lengths, problem.measured}, group).sum);
    all.merge(problem.devices.on_views(SumShortRays{least}, {lengths, problem.measured}, group).sum);
  }
  return all.value() > 0 ? missed.value() / all.value() : 0;
}

/// Fills the support from the volume, as MarkSupport does. Returns the share of the object that it cuts off.
double mark_support(const Problem& problem, float limit, bool grows) {
  const auto [x, y, z] = problem.geometry.grid().size;
  const MarkSupport mark{.size = {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)},
                         .mask = problem.mask(),
                         .limit = limit,
                         .grows = grows};
  problem.devices.refresh(problem.volume, StoreKind::volume, problem.volume.box().z);
  if (problem.devices.on_volumes(mark, {problem.volume, problem.support}).sum.value() == 0)
    throw InputError(kSupportKey,
                     grows ? "the support leaves nothing: rays that meet only air cross every voxel" : kEmpty);
  problem.devices.on_volumes(Fill{1}, {problem.volume});
  problem.confine(problem.volume);
  return missed_share(problem);
}

/// The voxels beside the user's image are free if the object goes on there, and are otherwise as its border is. Those
/// above and below a volume are free.
double mark_given(const Problem& problem, const KnownVolume& support) {
  const Beyond along_z = support.size[2] == 1 ? Beyond::nearest : Beyond::zero;
  // What is free around it does not count.
  write_into(problem, support, Beyond::zero, along_z);
  if (problem.devices.on_volumes(Copy{.mask = problem.mask()}, {problem.volume, problem.volume}).peak == 0)
    throw InputError(kSupportKey, kEmpty);
  const Beyond beside = shows_more_than(support, problem) ? Beyond::zero : Beyond::nearest;
  KnownVolume barred = support;
  barred.read_slice = [&](Index z) {
    std::vector<float> values = support.read_slice(z);
    for (float& value : values) value = value == 0 ? 1 : 0;
    return values;
  };
  write_into(problem, barred, beside, along_z);
  // Where the two lattices differ, a voxel is barred only if all around it are. A file's place has few digits.
  constexpr float kAllBarred = 0.99F;
  return mark_support(problem, kAllBarred, false);
}

}  // namespace

Knowledge placed(Knowledge known, const PreparedScan& scan, const Settings& settings) {
  if (!known.start && !known.support) return known;
  const Grid whole = resolve_grid(scan.full(), scan.corrections(), known.whole,
                                  redundancy_for(scan.full(), scan.corrections(), settings));
  if (known.start) place(*known.start, whole, "start");
  if (known.support) place(*known.support, whole, "support");
  return known;
}

std::vector<bool> light_views(const IterativeSetup& setup) {
  constexpr double kLightShare = 0.1;
  Series sums(setup.scan.full().view_count(), 1);
  if (const std::shared_ptr<const ProjectionSource>& weights = setup.known.weights) {
    const StackShape shape = weights->shape();
    parallel_for(shape.views, [&](Index view) {
      std::vector<float> pixels(shape.rows * shape.columns);
      weights->read(view, {0, shape.rows}, pixels.data());
      sums[view] = std::accumulate(pixels.begin(), pixels.end(), 0.0);
    });
  }
  const double least = kLightShare * average(sums);
  std::vector<bool> light;
  for (const double sum : sums) light.push_back(sum < least);
  return light;
}

Index known_lane_bytes(const IterativeSetup& setup) {
  Index given = setup.known.prior ? setup.wanted.grid.slice_voxels() : 0;
  for (const std::optional<KnownVolume>& volume : {setup.known.start, setup.known.support})
    given = std::max(given, volume ? volume->size[0] * volume->size[1] : 0);
  return given > 0 ? (2 * given + setup.domain.grid.slice_voxels()) * kFloatBytes : 0;
}

Index prior_bytes(const IterativeSetup& setup) {
  return setup.known.prior ? setup.wanted.grid.voxels() * kFloatBytes : 0;
}

void fill_support(const IterativeSetup& setup, const Problem& problem, const Observer& observer) {
  const std::optional<KnownVolume>& given = setup.known.support;
  const double missed = given ? mark_given(problem, *given) : mark_support(problem, back_project_air(problem), true);
  if (missed > kLeastMissedShare) {
    observer.warn(fmt::format(
        "the support cuts the object: rays that miss it hold {:.2g}% of the views' sum of squares", 100 * missed));
  }
}

bool shows_more_than(const KnownVolume& volume, const Problem& problem) {
  KnownVolume ones = volume;
  ones.read_slice = [&](Index /*z*/) { return std::vector<float>(ones.size[0] * ones.size[1], 1); };
  write_into(problem, ones, Beyond::zero, Beyond::nearest);
  return missed_share(problem) > kLeastMissedShare;
}

void put_start(const IterativeSetup& setup, const Problem& problem, bool kept) {
  write_into(problem, setup.known.start.value(), kept ? Beyond::kept : Beyond::zero, Beyond::nearest);
}

void Denoiser::apply(const Problem& problem) {
  const Grid& wanted = setup_.wanted.grid;
  std::vector<float> voxels(wanted.voxels());
  ArraySink sink(voxels.data(), wanted);
  problem.devices.wait();
  write_output(problem.volume, setup_.domain.grid, {.grid = wanted}, wanted.box().z, sink,
               problem.devices.plan().writers, observer_);
  setup_.known.prior(voxels.data(), wanted);
  const auto slice = [&](Index z) {
    return std::vector(voxels.begin() + z * wanted.slice_voxels(), voxels.begin() + (z + 1) * wanted.slice_voxels());
  };
  write_into(problem, {wanted.size, wanted, slice}, Beyond::kept, Beyond::kept);

  sample_.resize(std::min(wanted.voxels(), kSampleFloats));
  double changes = 0;
  double squares = 0;
  for (Index i = 0; i < std::ssize(sample_); ++i) {
    // The places move along within their shares, so that they do not line up with the rows.
    const Range share = share_of({0, wanted.voxels()}, i, std::ssize(sample_));
    const float value = voxels[share.begin + i % share.size()];
    changes += std::pow(value - std::exchange(sample_[i], value), 2);
    squares += std::pow(value, 2);
  }
  change_ = squares > 0 ? rms_ratio(changes, squares) : 0;
}

}  // namespace tomonest
