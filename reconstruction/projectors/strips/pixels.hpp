#pragma once

#include "reconstruction/projectors/joseph/kernels.hpp"
#include "reconstruction/projectors/strips/resample.hpp"
#include "reconstruction/projectors/strips/task.hpp"

// The passes over single pixels that end the strips' forward projection, and start their adjoint.
namespace tomonest::strips {

/// As in PairPlan. The `gain` of each of the band's `views`, which are on the device, is its sharpening.
struct Texels {
  const ViewToResample* views = nullptr;
  double column_pitch = 1;
  bool resampled = false;
};

/// Queues the pass that turns the task's sums into the band's line integrals.
void make_pixels(const ProjectionTask& task, const Texels& texels, const joseph::Rays& rays, const Band& band,
                 cudaStream_t stream);

/// Queues a copy of the band, in which each pixel is multiplied by the length of its ray's direction.
void weigh_pixels(const joseph::Rays& rays, const Band& band, Layers out, cudaStream_t stream);

}  // namespace tomonest::strips
