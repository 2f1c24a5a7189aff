#pragma once

#include <memory>

#include "reconstruction/cuda/parts.hpp"

namespace tomonest::cuda {

std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step, const GpuShare& share);

}  // namespace tomonest::cuda
