#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "reconstruction/operators/transform.hpp"

namespace tomonest {

/// Neighbours among an even count of groups lie half a step apart in angle, so that two make one of half as many.
inline Index phase_of(Index group, Index groups) {
  return groups % 2 == 0 ? phase_of(group / 2, groups / 2) + group % 2 * (groups / 2) : group;
}

/// Find the volume x whose projections A x fit the measured line integrals y.
struct Problem {
  DeviceGroup& devices;
  Transform& transform;
  const RayGeometry& geometry;
  const Settings& settings;
  /// The views lie in the order of these groups. With n groups, each holds every n-th view by angle, from the one that
  /// `phase_of` gives.
  std::vector<Range> groups;
  /// The slices that the user wants. Figures of the volume are taken from these.
  Range wanted_slices;
  /// NaN marks a pixel that had no usable value.
  Store measured;
  /// As `weight_of` takes it.
  float trusted = INFINITY;
  /// The user's weights, like `measured`, and support, as `Support` packs it. Either may have no floats.
  Store weights;
  Store support;
  /// A solver finds its start here, and leaves its result.
  Store volume;
  /// Room for the views of one group, or for all if the solver is `regularised`.
  Store residual;
  /// For a region: the projections of all that lies around its grid, which have `joined` columns, and the size from
  /// which a difference is an edge there. Otherwise the Store has no floats.
  Store surroundings;
  JoinedColumns joined;
  std::optional<double> edge;
  /// Called each time that a group has been back-projected.
  std::function<void()> on_group;
  /// If it is set, it denoises the volume in the place of a penalty.
  std::function<void()> prior;
  /// As in Domain.
  bool lacks_wedge = false;

  const VoxelMask& mask() const { return geometry.system.mask; }
  VoxelLimits limits() const {
    const double upper = settings.upper_per_mm.value_or(INFINITY);
    const auto most = static_cast<float>(upper);
    return {.least = settings.nonnegative ? 0 : -INFINITY, .most = most > upper ? std::nextafter(most, 0.0F) : most};
  }
  Store residual_for(Range views) const { return residual.numbered_from(views.begin); }

  bool is_confined() const { return settings.upper_per_mm || !support.box().empty(); }
  /// Sets a volume to zero outside the support.
  void confine(const Store& voxels) const {
    if (!support.box().empty()) devices.on_volumes(Confine{}, {voxels, support});
  }

  /// Brings the volume within the mask, the support and the limits. Returns the largest size of a voxel.
  float bound_volume() const {
    confine(volume);
    return devices.on_volumes(Copy{.limits = limits(), .mask = mask()}, {volume, volume}).peak;
  }

  /// Puts W (projected - share y) into the residual's room. The totals are those of `Weigh`. Given `lengths`, each
  /// weight is over its ray's.
  Totals weigh(const Store& projected, float share, Range views, const Store& lengths = {}) const {
    return devices.on_views(Weigh{.trusted = trusted, .share = share, .joined = joined},
                            {residual_for(views), projected, measured, lengths, surroundings, weights}, views);
  }

  /// Sets `out` to A' W (projected - share y), and returns the sum of W (...)^2. `project` gives a Store that holds a
  /// group's projections.
  double back_project(const std::function<Store(Range)>& project, float share, const Store& out,
                      const Store& lengths = {}) const {
    ExactSum squares;
    for (const Range group : groups) {
      const Totals totals = weigh(project(group), share, group, lengths);
      squares.merge(totals.sum);
      const auto onto = group == groups.front() ? Transform::Onto::zero : Transform::Onto::volume;
      transform.adjoint(residual_for(group), group, out, onto, totals.peak);
      on_group();
    }
    return squares.value();
  }

  /// The sum of W y^2.
  double measured_squares(const Store& lengths = {}) const {
    ExactSum squares;
    for (const Range group : groups) squares.merge(weigh(measured, 0, group, lengths).sum);
    return squares.value();
  }
};

}  // namespace tomonest
