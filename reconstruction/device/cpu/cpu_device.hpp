#pragma once

#include "reconstruction/device/compute_device.hpp"

namespace tomonest::cpu {

/// All of the host's threads.
std::unique_ptr<ComputeDevice> make_device();

}  // namespace tomonest::cpu
