#pragma once

#include <array>
#include <string>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// What a Store holds. Devices share a volume by its slices, and views by their rows.
enum class StoreKind { volume, views };

struct StoreShape {
  std::string name;
  StoreKind kind = StoreKind::volume;
  std::array<Index, 3> size{};
  /// A projector reads it, so a process holds copies of what its rays reach of the others' shares.
  bool has_margins = false;
  /// It is made before the others, while other work needs their room.
  bool comes_first = false;
  /// It is left out unless all of it has room on the devices.
  bool is_optional = false;
  /// Only so many of its first layers are in steady use.
  Index used_layers = kMaxViews;

  Box box() const { return {{0, size[0]}, {0, size[1]}, {0, size[2]}}; }
};

/// Which part of an array each device works on. Devices are numbered by their `place` among those of all processes.
struct Shares {
  Index devices = 1;
  /// This process's.
  Range places{0, 1};
  /// Shares of a volume start at multiples of this.
  Index slice_step = 1;
  /// The slices that the rays of this process's rows cross.
  Range crossed_slices{0, kMaxSide};
  /// Its own slices and rows, with their margins.
  Range held_slices{0, kMaxSide}, held_rows{0, kMaxSide};

  /// `box` has all of a volume's slices, or all rows of some views.
  Box of(Box box, StoreKind kind, Range some_places) const;
  Box of(const Box& box, StoreKind kind, Index place) const { return of(box, kind, Range{place, place + 1}); }
  /// This process's share, and the same with its margins.
  Box own(const Box& box, StoreKind kind) const { return of(box, kind, places); }
  Box held(const Box& box, StoreKind kind) const;
  /// What one of this process's devices keeps of a Store. The first and the last keep the margins.
  Box kept(const StoreShape& shape, Index place) const;
};

}  // namespace tomonest
