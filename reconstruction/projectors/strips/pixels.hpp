#pragma once

#include "reconstruction/projectors/joseph/kernels.hpp"
#include "reconstruction/projectors/strips/resample.hpp"
#include "reconstruction/projectors/strips/task.hpp"

// The pass from texels to pixels that ends the strips' forward projection, and its transpose.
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

/// Queues the pass that makes the task's texels of the band.
void make_texels(const TransposeTask& task, const Texels& texels, const joseph::Rays& rays, const Band& band,
                 cudaStream_t stream);

}  // namespace tomonest::strips
