#pragma once

#include <cuda_runtime.h>

#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/projector.hpp"

// Joseph's projector and its transpose. Both find each weight by the same operations, in rays.cuh.
namespace tomonest::joseph {

/// RayGeometry on the device.
struct Rays {
  const RayBundle* bundles = nullptr;
  std::array<int, 3> size{};
  std::array<float, 3> voxel_mm{};
  int columns = 0;
  VoxelMask mask;
};

/// All but the bundles.
inline Rays rays_of(const RayGeometry& geometry) {
  Rays rays{.columns = static_cast<int>(geometry.system.columns), .mask = geometry.system.mask};
  for (int axis = 0; axis < 3; ++axis) {
    rays.size[axis] = static_cast<int>(geometry.grid().size[axis]);
    rays.voxel_mm[axis] = static_cast<float>(geometry.grid().voxel_mm[axis]);
  }
  return rays;
}

/// The forward projection reads copies of a slab with this many voxels on each side, so that it checks no bounds.
inline constexpr int kBorder = 2;
/// There are two copies, one with x fastest and one with y fastest, so that neighbouring rays read neighbouring floats.
inline Index padded_floats(const Rays& rays, Index slices) {
  return Index{rays.size[0] + 2 * kBorder} * (rays.size[1] + 2 * kBorder) * (slices + Index{2} * kBorder);
}

/// The adjoint reads a copy of a band in blocks of columns, so that the step from row to row is a constant.
inline constexpr int kBlockColumns = 32;
inline Index blocked_floats(const Rays& rays, Index views, Index rows) {
  return views * round_up(rays.columns, kBlockColumns) * rows;
}

// These queue their work. `scratch` has room for the copies.

/// Adds the samples that lie in the slab to `rows` of the band. It reads a slice before the slab, and one after.
void add_samples(const Rays& rays, const Band& band, Range rows, Range slices, const float* voxels, float* scratch,
                 cudaStream_t stream);
/// Multiplies each pixel by the length of its ray's step.
void scale_by_steps(const Rays& rays, const Band& band, cudaStream_t stream);
/// `stance` holds for all of the scan's bundles. The more special it is, the faster the kernel.
void add_adjoint(const Rays& rays, const Band& band, Stance stance, Range slices, float* voxels, float* scratch,
                 cudaStream_t stream);

}  // namespace tomonest::joseph
