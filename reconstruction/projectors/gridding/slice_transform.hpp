#pragma once

#include "reconstruction/projectors/gridding/kernel.hpp"
#include "reconstruction/projectors/gridding/spokes.hpp"

namespace tomonest::gridding {

/// From a slice's spokes to its voxels, in two steps. Each is cut into parts that threads may do in any order.
///
/// A real image needs only half of its spectrum. The first step spreads the spokes over a band of that half's rows, and
/// transforms those along x. The second transforms some columns along y.
class SliceTransform {
 public:
  /// Both must outlive it.
  SliceTransform(const SystemGeometry& geometry, const Spokes& spokes);

  /// What lies between the two steps, and what one thread needs for the first.
  static Index between_floats(const Grid& grid);
  static Index band_floats(const Grid& grid);

  /// The first is the most work.
  Index bands() const;
  void spread_band(Index band, const float* spokes, float* scratch, float* between) const;

  Index strips() const;
  /// Adds to the voxels inside the mask.
  void add_strip(Index strip, float* between, float* voxels) const;

 private:
  void spread_spoke(Index view, const float* spoke, Range rows, float* scratch) const;

  const SystemGeometry& geometry_;
  const Spokes& spokes_;
  Axis x_, y_;
};

}  // namespace tomonest::gridding
