#pragma once

#include "reconstruction/cuda/kernel_task.hpp"

namespace tomonest::cuda {

using Job = KernelTask;

}  // namespace tomonest::cuda
