#pragma once

#include "reconstruction/core/settings.hpp"
#include "reconstruction/projectors/cuda/kernel_task.hpp"

namespace tomonest::strips {
struct ProjectionTask;
}

namespace tomonest::cuda {

/// Queues one grid for the whole slab.
void launch_flat(const KernelTask& task, Sampling sampling, Writes writes, cudaStream_t stream);
void launch_flat(const strips::ProjectionTask& task, cudaStream_t stream);

/// Queues parent kernels that spawn one child grid per tile or block, `launch.wave` at a time.
void launch_parents(const KernelTask& task, Sampling sampling, const Launch& launch, cudaStream_t stream);
void launch_parents(const strips::ProjectionTask& task, const Launch& launch, cudaStream_t stream);

/// Has a parent launch one empty child, and waits for both. Under MPS, for one, that fails.
cudaError_t try_child_grid();

}  // namespace tomonest::cuda
