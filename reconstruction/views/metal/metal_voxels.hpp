#pragma once

#include <span>
#include <vector>

#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest {

/// Those voxels of a volume that reach a threshold, with their values.
class MetalVoxels {
 public:
  /// Neighbours along x.
  struct Run {
    Index y = 0;
    Range x;
    Index first_value = 0;
  };

  explicit MetalVoxels(const Grid& grid);

  const Grid& grid() const { return grid_; }
  /// Takes one cell of `band_of_rows`, and returns the bytes that it keeps. Many threads may call it at once.
  Index add(const Box& band, const float* voxels, float threshold, const VoxelMask& mask);

  std::span<const Run> runs_in(Index y, Index z) const;
  const float* values_of(const Run& run, Index z) const { return &band_of(run.y, z).values[run.first_value]; }
  /// Calls use(run, z) for all in the slices, in order.
  template <class Use>
  void for_each_run(const Use& use, Range slices = {0, kMaxSide}) const {
    slices = slices & grid_.box().z;
    for (Index i = slices.begin * bands_in_slice_; i < slices.end * bands_in_slice_; ++i) {
      for (const Run& run : bands_[i].runs) use(run, i / bands_in_slice_);
    }
  }

  Index count() const;
  double sum() const;
  Index bytes() const;

 private:
  struct Band {
    std::vector<Run> runs;
    std::vector<float> values;

    Index bytes() const { return std::ssize(runs) * Index{sizeof(Run)} + std::ssize(values) * kFloatBytes; }
  };

  Index number_of(Index y, Index z) const { return z * bands_in_slice_ + y / band_rows_; }
  const Band& band_of(Index y, Index z) const { return bands_[number_of(y, z)]; }

  Grid grid_;
  Index band_rows_, bands_in_slice_;
  std::vector<Band> bands_;
};

}  // namespace tomonest
