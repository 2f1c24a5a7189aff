#include "reconstruction/operators/fbp.hpp"

#include "reconstruction/core/kept_source.hpp"
#include "reconstruction/operators/pipeline.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest {
namespace {

/// All of a source and a sink that a plan depends on.
auto traits_of(const ProjectionSource& source, VolumeSink& sink) {
  const CellShape piece = sink.piece();
  return std::tuple(source.shape().type, source.scratch_bytes(), source.coded_rows(), source.held_bytes(),
                    source.on_device() != nullptr, source.in_host_memory(), piece.y, piece.z, sink.scratch_bytes(),
                    sink.held_bytes(), sink.on_device() != nullptr);
}

bool have_one_layout(const Calibration& a, const Calibration& b) {
  PixelRules layout = a.layout;
  layout.uniform_gain = b.layout.uniform_gain;
  return layout == b.layout && a.bytes() == b.bytes();
}

}  // namespace

/// A device and a pipeline for each of the target's workers, with the plan that they follow.
struct Fbp::Workers {
  Plan plan;
  decltype(traits_of(std::declval<ProjectionSource&>(), std::declval<VolumeSink&>())) traits;
  std::vector<std::unique_ptr<ComputeDevice>> devices;
  std::vector<FbpPipeline> pipelines;
};

Fbp::Fbp(PreparedScan scan, FbpSetup setup, Target target, const Observer& observer)
    : scan_(std::move(scan)),
      setup_(std::move(setup)),
      target_(std::move(target)),
      observer_(observer),
      make_projector_(choose_projector({.geometry = setup_.geometry,
                                        .filtered = setup_.settings.filter != Filter::none,
                                        .sampling = setup_.settings.sampling,
                                        .launch = setup_.settings.launch,
                                        .observer = observer_},
                                       target_)) {
  // The projector divides by it again, so the data's unit does not matter.
  setup_.filter.sizes.weights.scale = half_float_scale(setup_.gain * scan_.peak(observer));
}

Fbp::~Fbp() = default;

void Fbp::adapt_filter(const PreparedScan& scan) {
  if (setup_.settings.filter == Filter::none) return;
  Tails tails = scan.tails(*setup_.field);
  if (tails == setup_.filter.tails) return;
  RowFilter filter = ramp_filter(*setup_.field, setup_.settings, std::move(tails));
  if (filter.sizes.length != setup_.filter.sizes.length) kept_.reset();
  setup_.filter = std::move(filter);
}

bool Fbp::switch_to(const PreparedScan& scan, const Observer& observer) {
  if (!scan.is_copy_of(scan_)) {
    if (!setup_.steps.empty() || scan.has_steps() || scan.corrections().needs_pattern()) return false;
    if (scan.binned() != scan_.binned() || !have_one_layout(scan.calibration(), scan_.calibration())) return false;
    const float peak = scan.peak(observer);
    adapt_filter(scan);
    setup_.filter.sizes.weights.scale = half_float_scale(setup_.gain * peak);
  }
  scan_ = scan;
  return true;
}

FbpPipeline Fbp::make_pipeline(ComputeDevice& device, const ProjectionSource& source, VolumeSink& sink) const {
  const SystemGeometry& geometry = setup_.geometry;
  std::unique_ptr<SourceLoader> loader = device.make_loader(source);
  std::unique_ptr<RowFilterStage> filter =
      make_row_filter(filter_calibration(), setup_.filter, geometry.view_count(), device.info());
  std::unique_ptr<SinkWriter> writer = device.make_writer(sink, geometry.grid);
  FbpPipeline made{.loader = loader.get(), .filter = filter.get(), .writer = writer.get()};

  ViewStages stages;
  if (!setup_.steps.empty()) stages = make_stages(scan_.calibration(), setup_.steps, device.info());
  stages.push_back(std::move(filter));
  made.pipeline = std::make_unique<Pipeline>(
      geometry, ViewReader(device, std::move(loader), std::move(stages), geometry.view_count()),
      make_projector_(device.info()), std::move(writer));
  return made;
}

Budgets Fbp::budgets_with(const VolumeSink& sink) const {
  return {.host_memory = setup_.settings.host_memory,
          .gpu_memory = setup_.settings.gpu_memory,
          .shared_bytes = scan_.bytes() + setup_.bytes() + scan_.source().held_bytes() + sink.held_bytes()};
}

Plan Fbp::plan(VolumeSink& sink, const Assignment& assignment) const {
  const std::unique_ptr<ComputeDevice> device = make_device(target_.info(0));
  return plan_sweep(*make_pipeline(*device, scan_.source(), sink).pipeline, {}, target_, budgets_with(sink),
                    assignment);
}

std::optional<Plan> Fbp::plan_if_it_fits(VolumeSink& sink, const Assignment& assignment) const {
  const std::unique_ptr<ComputeDevice> device = make_device(target_.info(0));
  return tomonest::plan_if_it_fits(*make_pipeline(*device, scan_.source(), sink).pipeline, {}, target_,
                                   budgets_with(sink), assignment);
}

Tally Fbp::run(Workers& workers, VolumeSink& sink, const Observer& observer) {
  observer_ = observer;
  const Plan& plan = workers.plan;
  const KeptSource decoded(scan_.source(), plan.kept_views, plan.kept_rows);
  const ProjectionSource& source = plan.kept_views > 0 ? decoded : scan_.source();
  std::vector<Pipeline*> pipelines;
  for (int worker = 0; worker < std::min<Index>(target_.workers(), std::ssize(plan.slabs)); ++worker) {
    if (worker == std::ssize(workers.devices)) {
      workers.devices.push_back(make_device(target_.info(worker)));
      workers.pipelines.push_back(make_pipeline(*workers.devices.back(), source, sink));
    } else {
      const FbpPipeline& kept = workers.pipelines[worker];
      const std::shared_ptr<void> scope = workers.devices[worker]->enter();
      kept.filter->reload(filter_calibration());
      kept.loader->read_from(source);
      kept.writer->write_to(sink);
    }
    const std::unique_ptr<Pipeline>& pipeline = workers.pipelines[worker].pipeline;
    pipeline->projector().set_scale({.applied = setup_.filter.sizes.weights.scale});
    pipelines.push_back(pipeline.get());
  }
  return sweep(pipelines, plan, plan.slabs, {0, setup_.geometry.view_count()}, observer);
}

Tally Fbp::apply(VolumeSink& sink, const Observer& observer) {
  // After a failure, nothing is kept.
  std::unique_ptr<Workers> workers = std::move(kept_);
  const auto traits = traits_of(scan_.source(), sink);
  if (!workers || workers->traits != traits) workers = std::make_unique<Workers>(Workers{plan(sink), traits});
  const Tally tally = run(*workers, sink, observer);
  kept_ = std::move(workers);
  return tally;
}

Memory Fbp::kept_bytes() const { return kept_ ? kept_->plan.bytes : Memory{}; }

Tally Fbp::apply(VolumeSink& sink, const Plan& plan, const Observer& observer) {
  kept_.reset();
  Workers workers{.plan = plan};
  return run(workers, sink, observer);
}

}  // namespace tomonest
