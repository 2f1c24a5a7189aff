#pragma once

#include <memory>

#include "reconstruction/views/cuda/stages.hpp"

namespace tomonest::cuda {

std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step, const DeviceInfo& device);

}  // namespace tomonest::cuda
