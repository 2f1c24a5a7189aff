#pragma once

#include "reconstruction/core/sink.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/estimation/inspection/finding.hpp"
#include "reconstruction/operators/fdk_setup.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {

/// `choose_target` for the setup's settings and geometry.
Target choose_target(const FdkSetup& setup, const Observer& observer = {}, int local_rank = 0);

/// FDK on one of the target's workers: the preparation's stages, the row filter, and the body of the target's sampling.
/// `setup`, `source`, `sink` and `observer` must outlive it.
std::unique_ptr<Pipeline> fdk_pipeline(const FdkSetup& setup, const Target& target, ComputeDevice& device,
                                       const ProjectionSource& source, VolumeSink& sink, const Observer& observer);

/// `plan_sweep` and `sweep` with that pipeline.
Plan plan_fdk(const FdkSetup& setup, const Target& target, const ProjectionSource& source, VolumeSink& sink,
              const Assignment& assignment = {});
std::optional<Plan> plan_if_it_fits(const FdkSetup& setup, const Target& target, const ProjectionSource& source,
                                    VolumeSink& sink, const Assignment& assignment);
Tally run_fdk(const FdkSetup& setup, const Plan& plan, const ProjectionSource& source, VolumeSink& sink,
              const Observer& observer = {});

struct InspectedRun {
  Tally tally;
  Findings findings;
};

/// The same, and warns of what is wrong with the scan. `request` is the one that was set up.
InspectedRun run_and_inspect(const Request& request, const FdkSetup& setup, const Plan& plan,
                             const ProjectionSource& source, VolumeSink& sink, const Observer& observer);

}  // namespace tomonest
