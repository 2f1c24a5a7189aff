#pragma once

#include <memory>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/projector.hpp"

namespace tomonest::cpu {

/// Joseph's projector and its transpose, on all threads. The references must outlive it.
std::unique_ptr<Projector> make_joseph(const RayGeometry& geometry, const Observer& observer);

}  // namespace tomonest::cpu
