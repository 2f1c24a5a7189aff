#pragma once

#include "job/batch/scans.hpp"
#include "volume/greys.hpp"

namespace tomonest {

/// The range that holds those of all volumes, in their stored unit. Each scan is reconstructed for it, and
/// nothing is written. Scans with findings count only if there are no others. Nothing if no scan can be reconstructed.
std::optional<GreyRange> common_range(const std::vector<BatchScan>& scans, const Observer& observer);

}  // namespace tomonest
