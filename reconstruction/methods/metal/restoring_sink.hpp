#pragma once

#include "reconstruction/core/sink.hpp"
#include "reconstruction/views/metal/metal_voxels.hpp"

namespace tomonest {

/// Puts the metal back into a volume on its way to a sink. Where their lattices differ, a voxel takes the metal's
/// values as far as it overlaps them.
class RestoringSink : public VolumeSink {
 public:
  /// The references must outlive it. `wanted` has the sink's grid and its mask.
  RestoringSink(VolumeSink& sink, const SystemGeometry& wanted, const MetalVoxels& metal);

  CellShape piece() const override { return sink_.piece(); }
  void write(const Box& box, const float* voxels) override;
  void commit(Range slices) override { sink_.commit(slices); }
  Index scratch_bytes() const override;
  Index held_bytes() const override { return sink_.held_bytes(); }

 private:
  struct Overlap {
    Index other = 0;
    /// Of the sink's voxel.
    float share = 0;
  };
  using Overlaps = std::vector<std::vector<Overlap>>;

  /// `out` starts as the `cured` row.
  void restore(std::span<const MetalVoxels::Run> runs, Index metal_z, float share, Index y, Index z, const float* cured,
               float* out) const;

  VolumeSink& sink_;
  const SystemGeometry& wanted_;
  const MetalVoxels& metal_;
  /// Along y and z, by the sink's voxels. Along x, by the metal's.
  std::array<Overlaps, 3> overlaps_;
};

}  // namespace tomonest
