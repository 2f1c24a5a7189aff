#pragma once

#include <memory>

#include "reconstruction/views/correction/host_pass.hpp"
#include "reconstruction/views/filtering/row_filter.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest::cpu {

/// `calibration` and `filter` must outlive it.
std::unique_ptr<ViewStage> make_row_filter(const Calibration& calibration, const RowFilter& filter);

/// The floats of `scratch` below.
Index filter_scratch_floats(const RowRules& rules);

/// Corrects, weights and filters one view into its window of `out`. Returns the pixels repaired in the rows `counted`.
Index filter_window(const RowRules& rules, const std::vector<float>& response, const RawWindow& raw, Range counted,
                    const Views& out, float* scratch);

}  // namespace tomonest::cpu
