#pragma once

#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest::cuda {

/// Samples textures in which one fetch serves four slices. See docs/sampling.md.
std::unique_ptr<Body> make_packed_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share);

}  // namespace tomonest::cuda
