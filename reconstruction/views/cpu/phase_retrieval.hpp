#pragma once

#include <memory>

#include "reconstruction/views/correction/phase_retrieval.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest::cpu {

std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step);

}  // namespace tomonest::cpu
