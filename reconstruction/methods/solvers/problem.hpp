#pragma once

#include <functional>
#include <vector>

#include "reconstruction/operators/transform.hpp"

namespace tomonest {

/// Find the volume x whose projections A x fit the measured line integrals y.
struct Problem {
  DeviceGroup& devices;
  Transform& transform;
  const RayGeometry& geometry;
  const Settings& settings;
  /// The views lie in the order of these groups. With n groups, each holds every n-th view by angle.
  std::vector<Range> groups;
  /// The slices that the user wants. Figures of the volume are taken from these.
  Range wanted_slices;
  /// NaN marks a pixel that had no usable value.
  Store measured;
  /// As `weight_of` takes it.
  float trusted = INFINITY;
  /// A solver finds its start here, and leaves its result.
  Store volume;
  /// Room for the views of one group.
  Store spare;
  /// Called each time that a group has been back-projected.
  std::function<void()> on_group;

  const VoxelMask& mask() const { return geometry.system.mask; }
  Store spare_for(Range group) const { return spare.numbered_from(group.begin); }

  /// Puts W (projected - share y) into the spare room, for one group. The totals are those of `Weigh`.
  Totals weigh(const Store& projected, float share, Range group, const Store* lengths = nullptr) const {
    std::vector operands{spare_for(group), projected, measured};
    if (lengths != nullptr) operands.push_back(*lengths);
    return devices.on_views(Weigh{.trusted = trusted, .share = share}, operands, group);
  }

  /// Sets `out` to A' W (projected - share y) over some groups, and returns the sum of W (...)^2. `project` gives a
  /// Store that holds a group's projections.
  double back_project(const std::vector<Range>& some, const std::function<Store(Range)>& project, float share,
                      const Store& out, const Store* lengths = nullptr) const {
    ExactSum squares;
    for (const Range group : some) {
      const Totals totals = weigh(project(group), share, group, lengths);
      squares.merge(totals.sum);
      const auto onto = group == some.front() ? Transform::Onto::zero : Transform::Onto::volume;
      transform.adjoint(spare_for(group), group, out, onto, totals.peak);
      on_group();
    }
    return squares.value();
  }

  /// The sum of W y^2.
  double measured_squares(const Store* lengths = nullptr) const {
    ExactSum squares;
    for (const Range group : groups) squares.merge(weigh(measured, 0, group, lengths).sum);
    return squares.value();
  }
};

}  // namespace tomonest
