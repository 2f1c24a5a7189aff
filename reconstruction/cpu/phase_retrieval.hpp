#pragma once

#include <memory>

#include "reconstruction/correction/phase_retrieval.hpp"
#include "reconstruction/interfaces/view_stage.hpp"

namespace tomonest::cpu {

std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step);

}  // namespace tomonest::cpu
