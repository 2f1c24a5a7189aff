#pragma once

#include <optional>

#include "reconstruction/core/encoding.hpp"
#include "reconstruction/core/statistics.hpp"
#include "reconstruction/core/tiling.hpp"

namespace tomonest {

/// Takes the volume piece by piece, in any order.
class VolumeSink {
 public:
  virtual ~VolumeSink() = default;

  /// The pieces that `write` gets are the cells of this shape. They span x, and slabs are multiples of their depth.
  virtual CellShape piece() const = 0;
  /// `voxels` is a dense array of `box`. Many threads call it at once.
  virtual void write(const Box& box, const float* voxels) = 0;
  /// If so, threads that wait for a piece may call `prepare`, which makes the `write` of that piece quicker.
  virtual bool can_prepare() const { return false; }
  virtual void prepare(const Box& /*box*/) {}
  /// All of `slices` has been written.
  virtual void commit(Range /*slices*/) {}
  /// The memory that one call of `write` takes for itself.
  virtual Index scratch_bytes() const { return 0; }
  /// The dense volume, if it lies on the GPU that will do the work. Then it is summed in place, with no `write`.
  virtual float* on_device() { return nullptr; }
  /// The host memory that it holds for the whole job, which counts against the budget.
  virtual Index held_bytes() const { return 0; }

  /// If so, the volume must be one slab, and `set_range` is called before the first piece is written.
  virtual bool needs_range() const { return false; }
  virtual void set_range(VoxelRange /*range*/) {}
  /// What `write` would do to the voxels first, if anything. A GPU does that itself, and calls `write_encoded`.
  virtual std::optional<Encoding> encoding() const { return std::nullopt; }
  virtual void write_encoded(const Box& /*box*/, const void* /*stored*/, Index /*clipped*/) {}
};

}  // namespace tomonest
