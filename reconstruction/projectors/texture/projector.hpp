#pragma once

#include <optional>

#include "reconstruction/cuda/backprojector.hpp"
#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest::cuda {

/// Copies each batch into textures, one float a pixel, and samples those: `bilinear` and `exact`.
class TextureBody : public Body {
 public:
  /// `update_seconds` is the time that an H100 takes to add one view to one voxel of a tile.
  TextureBody(Sampling sampling, double update_seconds, const SystemGeometry& geometry, const Launch& launch,
              const GpuShare& share);

  Limits limits() const override;
  Memory memory(const Capacity& capacity) const override;
  double seconds(const Capacity& capacity) const override;

  void allocate(const Capacity& capacity, DeviceStream stream) override;
  Views input(Windows windows) override;
  void backproject(const Slab& slab, Range views, float* voxels) override;
  void end(const Slab& slab) override;
  void verify(const Slab& slab) const override;
  void report(Tally& tally) override;

 protected:
  /// What one view takes of the textures, with windows of `rows`.
  virtual Index texture_bytes(Index rows) const;
  virtual Index margin() const { return kBilinearMargin; }

  const SystemGeometry& geometry_;
  /// It matters only to the packed body.
  Packing packing_;
  /// It matters only to the strips' body.
  std::shared_ptr<const strips::Plan> strips_;
  GpuShare share_;

 private:
  double tiles_seconds(const Capacity& capacity) const;
  double blocks_seconds(const Capacity& capacity) const;

  Sampling sampling_;
  double update_seconds_;
  Launch launch_;
  DeviceArray<float> filtered_;
  std::optional<Backprojector> backprojector_;
  /// For each slab buffer, the device's totals at the end of its slab.
  PinnedArray<Counters> counters_;
  int last_buffer_ = -1;
};

std::unique_ptr<Body> make_bilinear_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share);
std::unique_ptr<Body> make_exact_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share);

}  // namespace tomonest::cuda
