#pragma once

#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest::cuda {

std::unique_ptr<ProjectorPair> make_joseph_pair(const RayGeometry& geometry);

}  // namespace tomonest::cuda
