#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "reconstruction/core/cluster.hpp"
#include "reconstruction/core/work_folder.hpp"
#include "reconstruction/device/processor.hpp"
#include "reconstruction/operators/allotment.hpp"

namespace tomonest {

/// One device of a DeviceGroup.
class Member {
 public:
  Member(std::unique_ptr<Processor> processor, int number, Index place, Index staging_floats);

  Processor& processor() const { return *processor_; }
  /// Among the devices of this process, and among all.
  int number() const { return number_; }
  Index place() const { return place_; }

  /// The box in the device's memory: where it lies, or else in the staging room from float `at` on. Unless it `reads`,
  /// its values may be undefined.
  Layers open(const Store& store, const Box& box, bool reads, Index at);
  /// After writing to what `open` gave.
  void close(const Store& store, const Box& box, Layers layers) const;

 private:
  std::unique_ptr<Processor> processor_;
  int number_;
  Index place_;
  Index staging_floats_;
  /// Allocated when it is first needed.
  std::shared_ptr<Storage> staging_;
};

/// The devices of all processes that work on the same Stores. Every process makes the same calls.
class DeviceGroup {
 public:
  /// The references must outlive it. `folder` is needed only for Stores in files.
  DeviceGroup(const Target& target, const Allotment& allotment, Cluster& cluster, WorkFolder* folder);
  DeviceGroup(const DeviceGroup&) = delete;
  DeviceGroup& operator=(const DeviceGroup&) = delete;

  const Allotment& allotment() const { return allotment_; }
  /// This process's devices.
  std::vector<Member>& members() { return members_; }
  /// All that they have of `box`.
  Box own_share(const Box& box, StoreKind kind) const;

  /// Its floats are undefined. Only a file needs the name.
  Store make_store(const StoreShape& shape, Home home, const std::string& name);

  /// Calls `work` for each member, each on a thread of its own. A devices of one device may return once the work is
  /// queued. Any other returns once all have done theirs.
  void each(const std::function<void(Member&)>& work);
  /// Returns once all that any process has queued or written can be read.
  void meet();

  /// On all of a volume, or on all rows of some views.
  Totals on_volumes(const Operation& operation, const std::vector<Store>& operands);
  Totals on_views(const Operation& operation, const std::vector<Store>& operands, Range views);

 private:
  Totals apply(const Operation& operation, const std::vector<Store>& operands, const Box& box, StoreKind kind);

  const Allotment& allotment_;
  Cluster& cluster_;
  WorkFolder* folder_;
  std::vector<Member> members_;
};

}  // namespace tomonest
