#include "reconstruction/operators/fbp.hpp"

#include "reconstruction/core/kept_source.hpp"
#include "reconstruction/operators/sweep.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest {

Fbp::Fbp(PreparedScan scan, FbpSetup setup, Target target, const Observer& observer)
    : scan_(std::move(scan)),
      setup_(std::move(setup)),
      target_(std::move(target)),
      observer_(observer),
      make_projector_(choose_projector({.geometry = setup_.geometry,
                                        .sampling = setup_.settings.sampling,
                                        .launch = setup_.settings.launch,
                                        .observer = observer_},
                                       target_)) {
  // The projector divides by it again, so the data's unit does not matter.
  setup_.filter.sizes.weights.scale = half_float_scale(scan_.peak(observer));
}

bool Fbp::switch_to(const PreparedScan& scan) {
  if (!scan.is_copy_of(scan_)) return false;
  scan_ = scan;
  return true;
}

std::unique_ptr<Pipeline> Fbp::make_pipeline(ComputeDevice& device, const ProjectionSource& source,
                                             VolumeSink& sink) const {
  const SystemGeometry& geometry = setup_.geometry;
  const Preparation& steps = setup_.steps;
  ViewStages stages;
  if (!steps.empty()) stages = make_stages(scan_.calibration(), steps, device.info());
  stages.push_back(make_row_filter(steps.empty() ? scan_.calibration() : steps.plain, setup_.filter,
                                   geometry.view_count(), device.info()));
  ViewReader reader(device, device.make_loader(source), std::move(stages), geometry.view_count());
  std::unique_ptr<Projector> projector = make_projector_(device.info());
  projector->set_scale({.applied = setup_.filter.sizes.weights.scale});
  return std::make_unique<Pipeline>(geometry, std::move(reader), std::move(projector),
                                    device.make_writer(sink, geometry.grid));
}

Budgets Fbp::budgets_with(const VolumeSink& sink) const {
  return {.host_memory = setup_.settings.host_memory,
          .gpu_memory = setup_.settings.gpu_memory,
          .shared_bytes = scan_.bytes() + setup_.bytes() + scan_.source().held_bytes() + sink.held_bytes()};
}

Plan Fbp::plan(VolumeSink& sink, const Assignment& assignment) const {
  const std::unique_ptr<ComputeDevice> device = make_device(target_.info(0));
  return plan_sweep(*make_pipeline(*device, scan_.source(), sink), {}, target_, budgets_with(sink), assignment);
}

std::optional<Plan> Fbp::plan_if_it_fits(VolumeSink& sink, const Assignment& assignment) const {
  const std::unique_ptr<ComputeDevice> device = make_device(target_.info(0));
  return tomonest::plan_if_it_fits(*make_pipeline(*device, scan_.source(), sink), {}, target_, budgets_with(sink),
                                   assignment);
}

Tally Fbp::apply(VolumeSink& sink, const Plan& plan, const Observer& observer) {
  observer_ = observer;
  const KeptSource kept(scan_.source(), plan.kept_views, plan.kept_rows);
  std::vector<std::unique_ptr<ComputeDevice>> devices;
  std::vector<std::unique_ptr<Pipeline>> pipelines;
  for (int worker = 0; worker < target_.workers(); ++worker) {
    devices.push_back(make_device(target_.info(worker)));
    pipelines.push_back(make_pipeline(*devices.back(), plan.kept_views > 0 ? kept : scan_.source(), sink));
  }
  return sweep(pipelines, plan, plan.slabs, {0, setup_.geometry.view_count()}, observer);
}

}  // namespace tomonest
