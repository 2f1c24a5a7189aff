#pragma once

#include <string>

#include "reconstruction/device/compute_device.hpp"

namespace tomonest::cpu {

/// All of the host's threads.
std::unique_ptr<ComputeDevice> make_device();
std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source);
std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid);

/// On all threads.
Totals apply_operation(const Operation& operation, const Block& block);

/// The vector instructions that were chosen for this processor.
std::string instruction_set();

}  // namespace tomonest::cpu
