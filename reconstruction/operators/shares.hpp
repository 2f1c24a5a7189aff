#pragma once

#include <array>
#include <string>

#include "reconstruction/core/tiling.hpp"

namespace tomonest {

/// What a Store holds. Devices share a volume by its slices, and views by their rows.
enum class StoreKind { volume, views };

struct StoreShape {
  std::string name;
  StoreKind kind = StoreKind::volume;
  std::array<Index, 3> size{};

  Box box() const { return {{0, size[0]}, {0, size[1]}, {0, size[2]}}; }
};

/// Which part of an array each device works on.
struct Shares {
  /// In all processes.
  Index devices = 1;
  /// Shares of a volume start at multiples of this.
  Index slice_step = 1;

  /// `box` has all of a volume's slices, or all rows of some views.
  Box of(Box box, StoreKind kind, Index place) const {
    if (kind == StoreKind::views) return {box.x, share_of(box.y, place, devices), box.z};
    const Range steps = share_of({0, ceil_div(box.z.end, slice_step)}, place, devices);
    return {box.x, box.y, Range{steps.begin * slice_step, steps.end * slice_step} & box.z};
  }
};

}  // namespace tomonest
