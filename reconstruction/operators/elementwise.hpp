#pragma once

#include "reconstruction/operators/staging.hpp"

// Operations on Stores that may lie anywhere. They only queue their work on one device.
namespace tomonest {

/// On some rows of each operand. An operand that is absent has no floats.
void apply_to(StagingBuffers& staging, const Operation& operation, const std::vector<Store>& operands, Range rows,
              Range layers);

/// Replaces a device's share of a volume with new slabs, from the lowest up, while its old voxels are still being read.
/// So it holds back the slices that lie beside a slab which is yet to come, on this device or on another.
class InPlaceUpdate {
 public:
  /// `staging` must outlive it.
  InPlaceUpdate(StagingBuffers& staging, Store volume) : staging_(staging), volume_(std::move(volume)) {}

  /// `slab` lies on the device. All work that reads the volume beside it has been queued.
  void replace(const Store& slab);
  /// Once no device reads the old voxels.
  void finish();

 private:
  void put(const Store& from, Range slices) const;
  Store hold(StagingBuffer& buffer, const Store& slab, Index slice) const;
  void put_held(StagingBuffer& buffer, Store& held) const;

  StagingBuffers& staging_;
  Store volume_;
  /// With no floats while none is held.
  Store first_, last_;
};

}  // namespace tomonest
