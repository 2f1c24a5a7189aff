#pragma once

#include "reconstruction/core/store.hpp"
#include "reconstruction/device/part.hpp"

namespace tomonest {

/// The same rows of some consecutive views, on one device.
struct Band {
  Range views, rows;
  Layers pixels;

  TOMONEST_HOST_DEVICE float* row(Index view, Index row, Index columns) const {
    return pixels.first + (view - views.begin) * pixels.step + (row - rows.begin) * columns;
  }
};

/// One device's kernels for the forward projection and its adjoint. No result depends on the slabs or the bands.
///
/// Constructing it touches no device. Calls may return once their work is queued. A `peak` is the largest size of any
/// value in the whole input, and is only given if the limits ask for it.
class ProjectorPair {
 public:
  struct Limits {
    /// The rows that a ray may lie from the image of a voxel that it samples.
    Index margin = 0;
    /// A slab to project starts at a multiple of `forward_step`, and comes with `halo` slices on each side, as far as
    /// the grid has them.
    Index forward_step = 1;
    Index halo = 0;
    /// The adjoint takes any slab, but is fastest with multiples of this.
    Index adjoint_step = 1;
    Index most_slices = 0;
    /// A band starts at a multiple of `view_step`.
    Index most_views = 0;
    Index view_step = 1;
    bool needs_peak = false;
    /// The band must be zero before `begin`.
    bool adds_to_band = true;
  };

  virtual ~ProjectorPair() = default;

  virtual Limits limits() const = 0;
  /// What it holds after `allocate`, for the capacity's views and slices.
  virtual Memory memory(const Capacity& capacity) const = 0;
  virtual void allocate(const Capacity& capacity, DeviceStream stream) = 0;

  /// A band is projected by `begin`, `project` for each slab from the lowest up, and `end`.
  virtual void begin(const Band& /*band*/, float /*peak*/) {}
  /// `voxels` is the slab's first slice, and `rows` are those of the band that the slab may reach.
  virtual void project(const Band& band, Range rows, Range slices, const float* voxels) = 0;
  virtual void end(const Band& /*band*/) {}

  /// Adds the adjoint of the band to the slab. The band's rows are all that the slab may reach.
  virtual void add_adjoint(const Band& band, float peak, Range slices, float* voxels) = 0;

  /// After a whole projection or adjoint. It throws if the result is wrong, and returns the child grids so far.
  virtual Index verify() { return 0; }
};

}  // namespace tomonest
