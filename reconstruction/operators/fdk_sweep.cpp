#include "reconstruction/operators/fdk_sweep.hpp"

#include "reconstruction/core/kept_source.hpp"
#include "reconstruction/device/cpu/worker.hpp"
#include "reconstruction/estimation/inspection/inspection.hpp"
#include "reconstruction/operators/planner.hpp"
#include "reconstruction/operators/sweep.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/projectors/cuda/parts.hpp"
#include "reconstruction/views/cpu/row_filter.hpp"
#include "reconstruction/views/cpu/stages.hpp"

namespace tomonest {

namespace {

/// `planner` is `plan_sweep` or its kin.
template <class Planner>
auto plan_with(const Planner& planner, const FdkSetup& setup, const Target& target, const ProjectionSource& source,
               VolumeSink& sink, const Assignment& assignment) {
  const Observer nobody;
  const Traffic traffic{.source = source, .sink = sink, .grid = setup.geometry.grid};
  const Budgets budgets{.host_memory = setup.settings.host_memory,
                        .gpu_memory = setup.settings.gpu_memory,
                        .shared_bytes = setup.bytes() + source.held_bytes() + sink.held_bytes()};
  return planner(*fdk_pipeline(setup, target, 0, source, sink, nobody), traffic, target, budgets, assignment);
}

}  // namespace

Target choose_target(const FdkSetup& setup, const Observer& observer, int local_rank) {
  Target target = choose_devices(setup.settings, observer, local_rank);
  choose_projector({.geometry = setup.geometry,
                    .sampling = setup.settings.sampling,
                    .launch = setup.settings.launch,
                    .observer = observer},
                   target);
  return target;
}

std::unique_ptr<Pipeline> fdk_pipeline(const FdkSetup& setup, const Target& target, int worker,
                                       const ProjectionSource& source, VolumeSink& sink, const Observer& observer) {
  const SystemGeometry& geometry = setup.geometry;
  const Traffic traffic{.source = source, .sink = sink, .grid = geometry.grid};
  Target chosen = target;
  std::unique_ptr<Projector> projector = choose_projector(
      {.geometry = geometry, .sampling = target.sampling, .launch = setup.settings.launch, .observer = observer},
      chosen)(target.info(worker));
  std::vector<std::unique_ptr<ViewStage>> stages;
  if (target.device != Device::cuda) {
    if (!setup.preparation.empty()) stages = cpu::make_stages(setup.calibration, setup.preparation);
    stages.push_back(cpu::make_row_filter(setup.filter_calibration(), setup.filter));
    return std::make_unique<Pipeline>(geometry, cpu::make_worker(traffic), std::move(stages), std::move(projector));
  }
  const DeviceInfo share = target.info(worker);
  if (!setup.preparation.empty()) stages = cuda::make_stages(setup.calibration, setup.preparation, share);
  stages.push_back(cuda::make_row_filter(setup.filter_calibration(), setup.filter, geometry.view_count(), share));
  return std::make_unique<Pipeline>(geometry, cuda::make_worker(traffic, share), std::move(stages),
                                    std::move(projector));
}

Plan plan_fdk(const FdkSetup& setup, const Target& target, const ProjectionSource& source, VolumeSink& sink,
              const Assignment& assignment) {
  return plan_with(plan_sweep, setup, target, source, sink, assignment);
}

std::optional<Plan> plan_if_it_fits(const FdkSetup& setup, const Target& target, const ProjectionSource& source,
                                    VolumeSink& sink, const Assignment& assignment) {
  return plan_with(plan_sweep_if_it_fits, setup, target, source, sink, assignment);
}

Tally run_fdk(const FdkSetup& setup, const Plan& plan, const ProjectionSource& source, VolumeSink& sink,
              const Observer& observer) {
  const KeptSource kept(source, plan.kept_views, plan.kept_rows);
  const auto make_pipeline = [&](int worker) {
    return fdk_pipeline(setup, plan.target, worker, plan.kept_views > 0 ? kept : source, sink, observer);
  };
  return sweep(plan, make_pipeline, sink, observer);
}

InspectedRun run_and_inspect(const Request& request, const FdkSetup& setup, const Plan& plan,
                             const ProjectionSource& source, VolumeSink& sink, const Observer& observer) {
  // What is summed without a filter need not be a scan.
  if (setup.settings.filter == Filter::none) return {.tally = run_fdk(setup, plan, source, sink, observer)};
  Inspector inspector(source, request.scan, request.corrections, setup.calibration, setup.survey, setup.shared_rows,
                      observer, views_of(setup.geometry, setup.geometry.grid.box().z, kBilinearMargin));
  // Once all is read, the scan can be judged while a GPU sums the last batch and the slab is written.
  Observer watching = observer;
  watching.on_progress = [&](double share) {
    if (observer.on_progress) observer.on_progress(share);
    if (share == 1 && plan.target.device == Device::cuda) inspector.start();
  };
  InspectedRun run{.tally = run_fdk(setup, plan, inspector.source(), sink, watching)};
  run.findings = inspector.finish().findings;
  for (const Finding& finding : run.findings) observer.warn(finding.message);
  return run;
}

}  // namespace tomonest
