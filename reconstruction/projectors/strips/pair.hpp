#pragma once

#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest::cuda {

std::unique_ptr<ProjectorPair> make_strips_pair(const RayGeometry& geometry, const Launch& launch,
                                                const GpuShare& share);

}  // namespace tomonest::cuda
