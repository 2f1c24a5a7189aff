#pragma once

#include "reconstruction/data/tiling.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest {

/// Takes the volume piece by piece, in any order.
class VolumeSink {
 public:
  virtual ~VolumeSink() = default;

  /// The pieces that `write` gets are the cells of this shape. They span x, and slabs are multiples of their depth.
  virtual CellShape piece() const = 0;
  /// `voxels` is a dense array of `box`. Many threads call it at once.
  virtual void write(const Box& box, const float* voxels) = 0;
  /// All of `slices` has been written.
  virtual void commit(Range /*slices*/) {}
  /// The memory that one call of `write` takes for itself.
  virtual Index scratch_bytes() const { return 0; }
  /// The dense volume, if it lies on the GPU that will do the work. Then it is summed in place, with no `write`.
  virtual float* on_device() { return nullptr; }
};

/// Pieces of one slice and at most 2 MiB, for sinks that can take any.
inline CellShape band_of_rows(const Grid& grid) {
  const Index rows = 2 * kMiB / kFloatBytes / grid.size[0];
  return {grid.size[0], rows < grid.size[1] ? rows : grid.size[1], 1};
}

}  // namespace tomonest
