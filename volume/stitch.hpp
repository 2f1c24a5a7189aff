#pragma once

#include <vector>

#include "io/file.hpp"
#include "io/json.hpp"
#include "reconstruction/core/observer.hpp"

namespace tomonest {

/// Joins volumes that overlap along z, a piece at a time. The report says whether they `agree`, and has their `seams`.
Json stitch(const std::vector<fs::path>& volumes, const fs::path& output, bool force, const Observer& observer);

}  // namespace tomonest
