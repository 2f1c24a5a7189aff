#include "reconstruction/compat/backend.hpp"

#include <algorithm>

#include "reconstruction/cpu/body.hpp"
#include "reconstruction/cpu/row_filter.hpp"
#include "reconstruction/pipeline/fdk_sweep.hpp"

namespace tomonest {
namespace {

/// A caller may have changed the plan or may bring slabs of its own, so there is room for any window of its height.
Plan with_stage_rows(Plan plan, const Problem& problem) {
  const PixelRules& pixels = problem.calibration.layout;
  plan.stage_rows = {
      std::min<Index>(plan.window_rows * pixels.binning + kMaxOutlierSize, pixels.end_row - pixels.first_row)};
  return plan;
}

class PipelineBackend : public Backend {
 public:
  PipelineBackend(const Workload& work, const Target& target)
      : setup_(setup_of(work.problem)),
        pipeline_(fdk_pipeline(setup_, target, 0, work.source, work.sink, work.observer)) {
    pipeline_->allocate(with_stage_rows(work.plan, work.problem));
  }

  void begin(const Slab& slab) override { pipeline_->begin(slab); }
  void add(const Slab& slab, Range views) override { pipeline_->add(slab, views); }
  void end(const Slab& slab) override { pipeline_->end(slab); }
  void drain(const Slab& slab) override { pipeline_->drain(slab); }
  Tally tally() override { return pipeline_->tally(); }

 private:
  FdkSetup setup_;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace

Plan make_plan(const Problem& problem, const Target& target, const ProjectionSource& source, VolumeSink& sink,
               const Assignment& assignment) {
  return plan_fdk(setup_of(problem), target, source, sink, assignment);
}

Tally run(const Problem& problem, const Plan& plan, const ProjectionSource& source, VolumeSink& sink,
          const Observer& observer) {
  return run_fdk(setup_of(problem), with_stage_rows(plan, problem), source, sink, observer);
}

std::unique_ptr<Backend> make_gpu_backend(const Workload& work, int gpu) {
  Target target = work.plan.target;
  target.device = Device::cuda;
  target.gpus.assign(work.plan.target.workers_per_gpu(), gpu);
  return std::make_unique<PipelineBackend>(work, target);
}

namespace cpu {

std::unique_ptr<Backend> make_backend(const Workload& work) {
  return std::make_unique<PipelineBackend>(work, Target{});
}

Index filter_view(const Problem& problem, const RawRows& raw, Index view, Range window, Range counted, float* out) {
  const RowRules rules = problem.rules(HostAddress{});
  RawWindow pixels = raw.window();
  pixels.view = view;
  const Views filtered = views_by_columns(out, rules.filtered_columns, {.views = {view, view + 1}, .rows = {window}});
  std::vector<float> scratch(filter_scratch_floats(rules));
  return filter_window(rules, problem.response, pixels, counted, filtered, scratch.data());
}

}  // namespace cpu

}  // namespace tomonest
