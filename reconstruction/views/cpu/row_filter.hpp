#pragma once

#include <memory>

#include "reconstruction/views/filtering/row_filter_stage.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest::cpu {

/// `calibration` and `filter` must outlive it.
std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter);

}  // namespace tomonest::cpu
