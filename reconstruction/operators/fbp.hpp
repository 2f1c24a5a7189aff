#pragma once

#include "reconstruction/operators/fbp_setup.hpp"
#include "reconstruction/operators/planner.hpp"
#include "reconstruction/projectors/offer.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest {

/// One device's way from a source to a sink: the scan's steps, the row filter and the projector. With no steps, the row
/// filter corrects too, in the same pass.
struct FbpPipeline {
  std::unique_ptr<Pipeline> pipeline;
  /// The parts of it that change from call to call.
  SourceLoader* loader = nullptr;
  RowFilterStage* filter = nullptr;
  SinkWriter* writer = nullptr;
};

/// Filtered back-projection as an operator: from a scan's line integrals to a volume, on the target's devices.
class Fbp {
 public:
  /// `setup` is that of `scan`. It chooses the sampling, and touches no device.
  Fbp(PreparedScan scan, FbpSetup setup, Target target, const Observer& observer = {});
  Fbp(const Fbp&) = delete;
  Fbp& operator=(const Fbp&) = delete;
  ~Fbp();

  const PreparedScan& scan() const { return scan_; }
  const FbpSetup& setup() const { return setup_; }
  const Target& target() const { return target_; }

  /// Goes on with another scan, if what has been set up serves that too: it has the same geometry, and needs no pass
  /// over all views and no steps. The last scan's source and corrections may have ended.
  bool switch_to(const PreparedScan& scan, const Observer& observer = {});

  /// As the planner's functions of these names.
  Plan plan(VolumeSink& sink, const Assignment& assignment = {}) const;
  std::optional<Plan> plan_if_it_fits(VolumeSink& sink, const Assignment& assignment) const;

  /// Writes the whole volume. It keeps its plan, buffers and streams for the next such call.
  Tally apply(VolumeSink& sink, const Observer& observer = {});
  Memory kept_bytes() const;
  /// Writes the plan's slabs, and keeps nothing.
  Tally apply(VolumeSink& sink, const Plan& plan, const Observer& observer = {});

  FbpPipeline make_pipeline(ComputeDevice& device, const ProjectionSource& source, VolumeSink& sink) const;

 private:
  struct Workers;

  void adapt_filter(const PreparedScan& scan);
  const Calibration& filter_calibration() const {
    return setup_.steps.empty() ? scan_.calibration() : setup_.steps.plain;
  }
  Tally run(Workers& workers, VolumeSink& sink, const Observer& observer);
  Budgets budgets_with(const VolumeSink& sink) const;

  PreparedScan scan_;
  FbpSetup setup_;
  Target target_;
  /// That of the call under way. The projectors refer to it.
  Observer observer_;
  ProjectorMaker make_projector_;
  std::unique_ptr<Workers> kept_;
};

}  // namespace tomonest
