#pragma once

#include <optional>
#include <vector>

#include "reconstruction/core/finding.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

// Faults of single pixels in single views. Each returns the cure, if a sample of the views proves the fault.

std::optional<Cure> find_starved_rays(const PreparedScan& scan);
std::optional<Cure> find_zingers(const PreparedScan& scan);

/// How many views make that sample: more of a small detector.
Index views_to_search(const PreparedScan& scan);

}  // namespace tomonest
