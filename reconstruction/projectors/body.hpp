#pragma once

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/core/views.hpp"
#include "reconstruction/device/part.hpp"
#include "reconstruction/device/slab.hpp"

namespace tomonest {

/// One device's kernels for one way to sample, with the storage that they sample from.
///
/// Calls come from one thread and may return once their work is queued. Only `verify` comes from another.
class Body : public Part {
 public:
  struct Limits {
    /// Rows that a sample may reach beyond the row that it falls in.
    Index margin = 0;
    /// A batch has at most `most_views`. All but the last have a multiple of `view_step`.
    Index most_views = 0;
    Index view_step = 1;
    /// Slices are summed in runs of this many, counted from the grid's first. A part of one takes as long as the whole.
    Index run = kRun;
  };

  virtual Limits limits() const = 0;
  /// The place for the next batch. Its windows all have the same height.
  virtual Views input(Windows windows) = 0;
  /// Adds the batch, once it has been put in that place, to `voxels`: the slab as a dense array on the device.
  virtual void backproject(const Slab& slab, Range views, float* voxels) = 0;
  /// After the slab's last batch.
  virtual void end(const Slab& /*slab*/) {}
  /// Once the device has done the slab. Throws if its voxels are wrong.
  virtual void verify(const Slab& /*slab*/) const {}
};

}  // namespace tomonest
