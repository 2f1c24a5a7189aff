#pragma once

#include <span>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {

/// Adds `views` to each of `slabs`, a batch at a time, as the plan's sizes allow. The pipelines take the slabs in turn,
/// and each slab is committed when it is whole.
Tally sweep(std::span<Pipeline* const> pipelines, const Plan& plan, const std::vector<Range>& slabs, Range views,
            const Observer& observer);

}  // namespace tomonest
