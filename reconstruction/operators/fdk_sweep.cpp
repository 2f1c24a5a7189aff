#include "reconstruction/operators/fdk_sweep.hpp"

#include "reconstruction/core/kept_source.hpp"
#include "reconstruction/estimation/inspection/inspection.hpp"
#include "reconstruction/operators/planner.hpp"
#include "reconstruction/operators/sweep.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest {

namespace {

/// `planner` is `plan_sweep` or its kin.
template <class Planner>
auto plan_with(const Planner& planner, const FdkSetup& setup, const Target& target, const ProjectionSource& source,
               VolumeSink& sink, const Assignment& assignment) {
  const Observer nobody;
  const std::unique_ptr<ComputeDevice> device = make_device(target.info(0));
  const Budgets budgets{.host_memory = setup.settings.host_memory,
                        .gpu_memory = setup.settings.gpu_memory,
                        .shared_bytes = setup.bytes() + source.held_bytes() + sink.held_bytes()};
  return planner(*fdk_pipeline(setup, target, *device, source, sink, nobody), Workload{}, target, budgets, assignment);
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

std::unique_ptr<Pipeline> fdk_pipeline(const FdkSetup& setup, const Target& target, ComputeDevice& device,
                                       const ProjectionSource& source, VolumeSink& sink, const Observer& observer) {
  const SystemGeometry& geometry = setup.geometry;
  Target chosen = target;
  std::unique_ptr<Projector> projector = choose_projector(
      {.geometry = geometry, .sampling = target.sampling, .launch = setup.settings.launch, .observer = observer},
      chosen)(device.info());
  ViewStages stages;
  if (!setup.preparation.empty()) stages = make_stages(setup.calibration, setup.preparation, device.info());
  stages.push_back(make_row_filter(setup.filter_calibration(), setup.filter, geometry.view_count(), device.info()));
  ViewReader reader(device, device.make_loader(source), std::move(stages), geometry.view_count());
  return std::make_unique<Pipeline>(geometry, std::move(reader), std::move(projector),
                                    device.make_writer(sink, geometry.grid));
}

Plan plan_fdk(const FdkSetup& setup, const Target& target, const ProjectionSource& source, VolumeSink& sink,
              const Assignment& assignment) {
  return plan_with(plan_sweep, setup, target, source, sink, assignment);
}

std::optional<Plan> plan_if_it_fits(const FdkSetup& setup, const Target& target, const ProjectionSource& source,
                                    VolumeSink& sink, const Assignment& assignment) {
  return plan_with([](auto&&... all) { return plan_if_it_fits(all...); }, setup, target, source, sink, assignment);
}

Tally run_fdk(const FdkSetup& setup, const Plan& plan, const ProjectionSource& source, VolumeSink& sink,
              const Observer& observer) {
  const KeptSource kept(source, plan.kept_views, plan.kept_rows);
  std::vector<std::unique_ptr<ComputeDevice>> devices;
  std::vector<std::unique_ptr<Pipeline>> owned;
  std::vector<Pipeline*> pipelines;
  for (int worker = 0; worker < plan.target.workers(); ++worker) {
    ComputeDevice& device = *devices.emplace_back(make_device(plan.target.info(worker)));
    pipelines.push_back(
        owned
            .emplace_back(fdk_pipeline(setup, plan.target, device, plan.kept_views > 0 ? kept : source, sink, observer))
            .get());
  }
  return sweep(pipelines, plan, plan.slabs, {0, setup.geometry.view_count()}, observer);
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
