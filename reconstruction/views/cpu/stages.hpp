#pragma once

#include <memory>
#include <vector>

#include "reconstruction/views/filtering/preparation.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest::cpu {

/// From raw views through all steps. The arguments must outlive the stages.
ViewStages make_stages(const Calibration& calibration, const Preparation& preparation);

}  // namespace tomonest::cpu
