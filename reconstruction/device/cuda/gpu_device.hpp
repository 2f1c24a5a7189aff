#pragma once

#include "reconstruction/device/compute_device.hpp"

namespace tomonest::cuda {

// In a build without CUDA, these throw a MachineError.
std::unique_ptr<ComputeDevice> make_device(const DeviceInfo& info);
std::shared_ptr<Storage> gpu_storage(int gpu, std::shared_ptr<float> floats);

}  // namespace tomonest::cuda
