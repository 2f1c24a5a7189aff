#pragma once

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/settings.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest::cuda {

struct BackprojectorSetup {
  Sampling sampling = Sampling::bilinear;
  Launch launch;
  /// The most views in a batch. 0 takes as many as the kernel allows.
  Index batch = 0;
  /// If not null, an array like the volume in which each store to a voxel is counted.
  unsigned* write_counts = nullptr;
};

/// Adds `views` (views x rows x columns) to `volume`, both on the current GPU, and waits. It knows nothing of filters,
/// sources or sinks. Returns the child grids launched.
Index backproject(const SystemGeometry& geometry, const float* views, float* volume, BackprojectorSetup setup = {});

}  // namespace tomonest::cuda
