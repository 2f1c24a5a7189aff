#pragma once

#include "reconstruction/views/filtering/row_filter_stage.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest::cuda {

// As their namesakes in views/stages.hpp.
ViewStages make_stages(const Calibration& calibration, const Preparation& preparation, const DeviceInfo& device);
std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                                const DeviceInfo& device);

}  // namespace tomonest::cuda
