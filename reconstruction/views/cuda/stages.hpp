#pragma once

#include "reconstruction/views/stages.hpp"

namespace tomonest::cuda {

// As their namesakes in views/stages.hpp.
ViewStages make_stages(const Calibration& calibration, const Preparation& preparation, const DeviceInfo& device);
std::unique_ptr<ViewStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                           const DeviceInfo& device);

}  // namespace tomonest::cuda
