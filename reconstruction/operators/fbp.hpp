#pragma once

#include "reconstruction/operators/fbp_setup.hpp"
#include "reconstruction/operators/planner.hpp"
#include "reconstruction/projectors/offer.hpp"

namespace tomonest {

/// Filtered back-projection as an operator: from a scan's line integrals to a volume, on the target's devices.
class Fbp {
 public:
  /// `setup` is that of `scan`. It chooses the sampling, and touches no device.
  Fbp(PreparedScan scan, FbpSetup setup, Target target, const Observer& observer = {});
  Fbp(const Fbp&) = delete;
  Fbp& operator=(const Fbp&) = delete;

  const PreparedScan& scan() const { return scan_; }
  const FbpSetup& setup() const { return setup_; }
  const Target& target() const { return target_; }

  /// Goes on with another scan, if what has been set up serves that too.
  bool switch_to(const PreparedScan& scan);

  /// As the planner's functions of these names.
  Plan plan(VolumeSink& sink, const Assignment& assignment = {}) const;
  std::optional<Plan> plan_if_it_fits(VolumeSink& sink, const Assignment& assignment) const;

  /// Writes the plan's slabs.
  Tally apply(VolumeSink& sink, const Plan& plan, const Observer& observer = {});

  /// One device's way from `source` to `sink`: the scan's steps, the row filter and the projector. With no steps, the
  /// row filter corrects too, in the same pass.
  std::unique_ptr<Pipeline> make_pipeline(ComputeDevice& device, const ProjectionSource& source,
                                          VolumeSink& sink) const;

 private:
  Budgets budgets_with(const VolumeSink& sink) const;

  PreparedScan scan_;
  FbpSetup setup_;
  Target target_;
  /// That of the call under way. The projectors refer to it.
  Observer observer_;
  ProjectorMaker make_projector_;
};

}  // namespace tomonest
