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
    StagingBuffers staging;
    /// Among the devices of this process, and among all.
    int number = 0;
    Index place = 0;
  };

  /// The references must outlive it. `folder` is needed only for Stores in files.
  DeviceGroup(const Plan& plan, const StagingSizes& staging, Cluster& cluster, WorkFolder* folder);
  DeviceGroup(const DeviceGroup&) = delete;
  DeviceGroup& operator=(const DeviceGroup&) = delete;

  const Plan& plan() const { return plan_; }
  std::vector<Worker>& workers() { return workers_; }
  Cluster& cluster() const { return cluster_; }

  /// What this process keeps of one of the plan's Stores. Its floats are undefined.
  Store make_store(const std::string& name);

  /// Calls `work` for each worker, each on a thread of its own and within its device's `enter`. A single worker may
  /// return once the work is queued. Several return once all have done theirs.
  void each(const std::function<void(Worker&)>& work);
  /// The same, with the totals of all operations that it has queued in any process.
  Totals add_up(const std::function<void(Worker&)>& work);
  /// Returns once all that this process has queued is done.
  void wait();

  /// Fills the margins of some layers of a Store that has them.
  void refresh(const Store& store, StoreKind kind, Range layers);
  /// Some whole rows of a Store, whoever has them, in the host's memory. The result holds no others.
  Store gather(const Store& store, StoreKind kind, const Box& wanted);
  /// The same for boxes of one size, one after another. None lies in two processes' shares.
  std::vector<float> gather_rows(const Store& store, StoreKind kind, const std::vector<Box>& rows);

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
