#pragma once

#include <functional>

#include "reconstruction/core/cluster.hpp"
#include "reconstruction/core/work_folder.hpp"
#include "reconstruction/operators/plan.hpp"
#include "reconstruction/operators/staging.hpp"

namespace tomonest {

/// The devices of all processes that work on the same Stores. Every process makes the same calls.
class DeviceGroup {
 public:
  /// One of this process's devices.
  struct Worker {
    std::unique_ptr<ComputeDevice> device;
    StagingBuffer staging;
    /// Among the devices of this process, and among all.
    int number = 0;
    Index place = 0;
  };

  /// The references must outlive it. `folder` is needed only for Stores in files.
  DeviceGroup(const Plan& plan, Index staging_floats, Cluster& cluster, WorkFolder* folder);
  DeviceGroup(const DeviceGroup&) = delete;
  DeviceGroup& operator=(const DeviceGroup&) = delete;

  const Plan& plan() const { return plan_; }
  std::vector<Worker>& workers() { return workers_; }
  /// All that they have of `box`.
  Box own_share(const Box& box, StoreKind kind) const;

  /// One of the plan's Stores. Its floats are undefined.
  Store make_store(const std::string& name);

  /// Calls `work` for each worker, each on a thread of its own and within its device's `enter`. A group of one device
  /// may return once the work is queued. Any other returns once all have done theirs.
  void each(const std::function<void(Worker&)>& work);
  /// Returns once all that any process has queued or written can be read.
  void meet();

  /// On all of a volume, or on all rows of some views.
  Totals on_volumes(const Operation& operation, const std::vector<Store>& operands);
  Totals on_views(const Operation& operation, const std::vector<Store>& operands, Range views);

 private:
  Totals apply(const Operation& operation, const std::vector<Store>& operands, const Box& box, StoreKind kind);

  const Plan& plan_;
  Cluster& cluster_;
  WorkFolder* folder_;
  std::vector<Worker> workers_;
};

}  // namespace tomonest
