#pragma once

#include <atomic>

#include "reconstruction/operators/device_group.hpp"
#include "reconstruction/operators/planner.hpp"
#include "reconstruction/projectors/offer.hpp"

namespace tomonest {

/// The X-ray transform and its adjoint on Stores, by all devices of all processes.
///
/// `views` starts at a multiple of the projectors' `view_step`. `peak` is the largest size of an input value. A caller
/// that knows it saves strips a pass over the input. With several processes, an input needs its margins.
class Transform {
 public:
  /// Beside the workload's Stores. If nothing fits, it throws as `plan_sweep` does.
  static Plan plan(const RayGeometry& geometry, const ProjectorMaker& make_projector, const Workload& workload,
                   const Target& target, const Budgets& budgets, const Assignment& assignment = {});

  /// The references must outlive it. `folder` is needed only for Stores in files.
  Transform(const RayGeometry& geometry, const ProjectorMaker& make_projector, const Plan& plan, Cluster& cluster,
            WorkFolder* folder);

  DeviceGroup& devices() { return devices_; }

  /// Sets `views` of `out`.
  void forward(const Store& volume, const Store& out, Range views, std::optional<float> peak = std::nullopt);

  enum class Onto { zero, volume };
  void adjoint(const Store& in, Range views, const Store& volume, Onto onto, std::optional<float> peak = std::nullopt);

  // These two need a plan that `updates_slabs`.
  /// The projection of a volume of ones.
  void forward_ones(const Store& out, Range views);
  /// Runs an operation on each slab of the adjoint, which is summed in its second operand. If that has no floats, the
  /// slab is kept nowhere; but an operation that reads the neighbours of its first operand leaves their new values in
  /// the slab, and those are then copied back.
  Totals adjoint_into(const Store& in, Range views, float peak, const Operation& operation,
                      const std::vector<Store>& operands);

  /// Throws if a device has found its work since the last call to be wrong. It may wait for that work.
  void verify();

  /// In this process, so far.
  Index child_grids() const { return child_grids_; }

 private:
  /// The pipeline of the adjoint, with its two ends.
  struct Adjoint {
    Adjoint(const RayGeometry& geometry, const ProjectorMaker& make_projector, StagingBuffers& staging);

    StoreLoader* loader;
    StoreWriter* writer;
    std::unique_ptr<Pipeline> pipeline;
  };

  /// A null volume is all ones.
  void project(const Store* volume, const Store& out, Range views, float peak);
  void project_band(DeviceGroup::Worker& worker, const Store* volume, const Store& out, const Box& box);
  /// The worker's writer must know where the slabs go.
  void sum_slabs(DeviceGroup::Worker& worker, const Store& in, Range views, float peak);

  const RayGeometry& geometry_;
  const Plan& plan_;
  Projector::Limits limits_;
  DeviceGroup devices_;
  /// One for each worker.
  std::vector<Adjoint> adjoints_;
  /// The forward projection's, from the lowest up. None lies in two devices' shares.
  std::vector<Range> forward_slabs_;
  std::atomic<Index> child_grids_ = 0;
};

}  // namespace tomonest
