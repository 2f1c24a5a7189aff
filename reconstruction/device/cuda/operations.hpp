#pragma once

#include <cuda_runtime.h>

#include "reconstruction/device/operations.hpp"

namespace tomonest::cuda {

/// Queues the operation, which adds to `totals` on the device.
void launch_operation(const Operation& operation, const Block& block, Totals* totals, cudaStream_t stream);

}  // namespace tomonest::cuda
