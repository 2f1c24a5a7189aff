#pragma once

#include <memory>

#include "reconstruction/device/device_info.hpp"
#include "reconstruction/device/processor.hpp"
#include "reconstruction/device/traffic.hpp"
#include "reconstruction/device/worker.hpp"
#include "reconstruction/views/filtering/preparation.hpp"
#include "reconstruction/views/filtering/row_filter.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest::cuda {

// The references must outlive the parts. In a build without CUDA, these throw a MachineError.

std::unique_ptr<Worker> make_worker(const Traffic& traffic, const DeviceInfo& device);
std::unique_ptr<ViewStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                           const DeviceInfo& device);
/// From raw views through all steps.
std::vector<std::unique_ptr<ViewStage>> make_stages(const Calibration& calibration, const Preparation& preparation,
                                                    const DeviceInfo& device);

/// It copies from and to the host on `lanes` threads.
std::unique_ptr<Processor> make_processor(int gpu, int lanes);
std::shared_ptr<Storage> gpu_storage(int gpu, std::shared_ptr<float> floats);

}  // namespace tomonest::cuda
