#pragma once

#include <functional>

#include "reconstruction/core/sink.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {

/// Makes the pipeline of one of a target's workers.
using PipelineMaker = std::function<std::unique_ptr<Pipeline>(int worker)>;

/// Sums all views into the plan's slabs, a batch at a time. Workers take the slabs in turn, and each is committed to
/// the sink when it is whole.
Tally sweep(const Plan& plan, const PipelineMaker& make_pipeline, VolumeSink& sink, const Observer& observer);

}  // namespace tomonest
