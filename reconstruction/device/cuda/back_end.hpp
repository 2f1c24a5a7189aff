#pragma once

#include "reconstruction/device/compute_device.hpp"

namespace tomonest::cuda {

/// In a build without CUDA, it throws a MachineError.
std::unique_ptr<ComputeDevice> make_device(const DeviceInfo& info);
std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source, int gpu);
std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid, int gpu);

/// Queues the operation, which adds to `totals` on the device.
void launch_operation(const Operation& operation, const Block& block, Totals* totals, DeviceStream stream);

}  // namespace tomonest::cuda
