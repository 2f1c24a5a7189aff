#pragma once

#include "reconstruction/core/store.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/core/views.hpp"
#include "reconstruction/device/part.hpp"

namespace tomonest {

/// The same rows of some consecutive views, on one device.
struct Band {
  Range views, rows;
  Layers pixels;

  /// A batch whose views all have the same window.
  static Band of(const Views& batch) {
    return {.views = batch.windows.views,
            .rows = batch.windows.rows[0],
            .pixels = {.first = reinterpret_cast<float*>(batch.pixels), .step = batch.view_bytes / kFloatBytes}};
  }

  TOMONEST_HOST_DEVICE float* row(Index view, Index row, Index columns) const {
    return pixels.first + (view - views.begin) * pixels.step + (row - rows.begin) * columns;
  }
};

/// The powers of two that bring a projector's input into the range of half floats. Neither shows in the result.
struct HalfScale {
  /// The input has been multiplied by the first already. The projector multiplies it by the second.
  float applied = 1;
  float pending = 1;
};

/// The power of two that brings values of up to `peak` into the middle of half floats' range.
float half_float_scale(float peak);

/// One sampling on one device. It back-projects. If it was made from rays it also projects, and its back-projection is
/// then the adjoint. No result depends on how the volume and the views are cut up.
///
/// Calls come from one thread and may return once their work is queued. Only `verify` may come from another.
class Projector : public Part {
 public:
  struct Limits {
    /// Rows that a sample may reach beyond the row that it falls in.
    Index margin = 0;
    /// A batch has at most `most_views`, and starts at a multiple of `view_step`.
    Index most_views = 0;
    Index view_step = 1;
    /// Slices are summed in runs of this many, counted from the grid's first. A part of one takes as long as the whole.
    Index run = kRun;
    Index most_slices = kMaxSide;
    /// Its input must be scaled, as `set_scale` says.
    bool uses_half_floats = false;
    /// Views must be put where `input` says. Otherwise they may be dense rows anywhere on the device.
    bool has_input = false;

    /// It projects, and all views of a batch must bring the same rows.
    bool projects = false;
    /// Its slabs start at multiples of `slice_step`. One to project comes with `halo` slices on each side, as far as
    /// the grid has them.
    Index slice_step = 1;
    Index halo = 0;
    /// The band must be zero before `begin`.
    bool adds_to_band = true;
  };
  virtual Limits limits() const = 0;

  void set_scale(HalfScale scale) { scale_ = scale; }

  /// The place for the next batch.
  virtual Views input(const Windows& /*windows*/) { return {}; }
  /// Adds a batch to `voxels`, the slab as a dense array on the device. The batch's windows have one height.
  virtual void backproject(const Slab& slab, const Views& batch, float* voxels) = 0;
  /// The same onto zero, with no need to clear the slab first. False if it cannot do that, and has done nothing.
  virtual bool backproject_anew(const Slab& /*slab*/, const Views& /*batch*/, float* /*voxels*/) { return false; }

  /// A band is projected by `begin`, `project` for each slab from the lowest up, and `end`.
  virtual void begin(const Band& /*band*/) {}
  /// `voxels` is the slab's first slice, and `rows` are those of the band that the slab may reach.
  virtual void project(const Band& band, Range rows, Range slices, const float* voxels);
  virtual void end(const Band& /*band*/) {}

  /// After the last call for a slab or for a whole projection. Two of those may be under way, in buffers 0 and 1.
  virtual void submit(int /*buffer*/) {}
  /// Throws if the device has found the submitted work to be wrong. It may wait for that work.
  virtual void verify(int /*buffer*/) {}

 protected:
  HalfScale scale_;
};

}  // namespace tomonest
