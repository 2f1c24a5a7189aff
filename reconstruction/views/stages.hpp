#pragma once

#include "reconstruction/device/device_info.hpp"
#include "reconstruction/views/filtering/preparation.hpp"
#include "reconstruction/views/filtering/row_filter_stage.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest {

// The references must outlive the stages.

/// From raw views to line integrals, and through all steps of the preparation.
ViewStages make_stages(const Calibration& calibration, const Preparation& preparation, const DeviceInfo& device);

/// It corrects, weights and filters in one pass. `views` are those of the whole scan.
std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                                const DeviceInfo& device);

}  // namespace tomonest
