#pragma once

#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest {

struct CellShape {
  Index x = 1, y = 1, z = 1;

  constexpr Index count() const { return x * y * z; }
};

/// Slices that one GPU thread sums together. Runs start at multiples of this in the whole grid.
inline constexpr int kRun = 16;

/// Cuts a box into numbered cells that hold each of its voxels once. Cell walls lie at multiples of the shape in the
/// whole grid, wherever the box starts. Numbers run along x first.
class Tiling {
 public:
  constexpr Tiling(Box box, CellShape shape)
      : box_(box), shape_(shape), cells_{span(box.x, shape.x), span(box.y, shape.y), span(box.z, shape.z)} {}

  constexpr Index count() const { return box_.empty() ? 0 : cells_.count(); }
  /// The cells met along each axis, numbered as in the whole grid.
  constexpr const Box& cells() const { return cells_; }

  /// The cells met, with their parts outside the box.
  constexpr Box whole_cells() const {
    return {{cells_.x.begin * shape_.x, cells_.x.end * shape_.x},
            {cells_.y.begin * shape_.y, cells_.y.end * shape_.y},
            {cells_.z.begin * shape_.z, cells_.z.end * shape_.z}};
  }

  constexpr Box operator[](Index number) const {
    const Index x = cells_.x.begin + number % cells_.x.size();
    const Index y = cells_.y.begin + number / cells_.x.size() % cells_.y.size();
    const Index z = cells_.z.begin + number / cells_.x.size() / cells_.y.size();
    return box_ & Box{{x * shape_.x, (x + 1) * shape_.x},
                      {y * shape_.y, (y + 1) * shape_.y},
                      {z * shape_.z, (z + 1) * shape_.z}};
  }

 private:
  static constexpr Range span(Range range, Index side) { return {range.begin / side, ceil_div(range.end, side)}; }

  Box box_;
  CellShape shape_;
  Box cells_;
};

/// The parts of `slices` that lie in cells of this depth.
inline std::vector<Range> slabs_of(Range slices, Index depth) {
  const Tiling cells({{0, 1}, {0, 1}, slices}, {.z = depth});
  std::vector<Range> slabs(cells.count());
  for (Index i = 0; i < cells.count(); ++i) slabs[i] = cells[i].z;
  return slabs;
}

/// Part `part` of `parts` nearly equal parts of `range`.
constexpr Range share_of(Range range, Index part, Index parts) {
  return {range.begin + range.size() * part / parts, range.begin + range.size() * (part + 1) / parts};
}

}  // namespace tomonest
