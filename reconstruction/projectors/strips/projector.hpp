#pragma once

#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest::cuda {

/// Interpolates on tensor cores, from strips of upright views. See docs/sampling.md.
std::unique_ptr<Body> make_strips_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share);

}  // namespace tomonest::cuda
