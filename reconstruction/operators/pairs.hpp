#pragma once

#include <memory>
#include <vector>

#include "reconstruction/device/target.hpp"
#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/projector_pair.hpp"

namespace tomonest {

/// Where to project, with `sampling` set to `exact` or `strips`. `auto` takes strips only if the caller `bears_strips`,
/// whose two directions are not exact transposes.
Target choose_pair(const RayGeometry& geometry, const Settings& settings, bool bears_strips, const Observer& observer,
                   int local_rank = 0);

/// As operators launch: a block is smaller than a matrix product, and atomic writes would not repeat to the bit.
Launch repeatable(Launch launch);

/// One for each of the target's workers. The references must outlive them.
std::vector<std::unique_ptr<ProjectorPair>> make_pairs(const RayGeometry& geometry, const Target& target,
                                                       const Launch& launch, const Observer& observer);

}  // namespace tomonest
