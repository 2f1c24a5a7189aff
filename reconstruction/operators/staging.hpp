#pragma once

#include "reconstruction/core/sink.hpp"
#include "reconstruction/device/compute_device.hpp"
#include "reconstruction/device/target.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/projectors/projector.hpp"

namespace tomonest {

/// One device's room for the parts of Stores that lie elsewhere. It is allocated when it is first needed.
class StagingBuffer {
 public:
  /// `device` must outlive it. It copies on `lanes` threads.
  StagingBuffer(ComputeDevice& device, Index floats, int lanes) : device_(device), floats_(floats), lanes_(lanes) {}

  ComputeDevice& device() const { return device_; }
  Index floats() const { return floats_; }

  /// The box in the device's memory: where it lies, or else in this buffer from float `at` on. Unless it `reads`, its
  /// values may be undefined.
  Layers open(const Store& store, const Box& box, bool reads, Index at);
  /// After writing to what `open` gave.
  void close(const Store& store, const Box& box, Layers layers) const;

 private:
  ComputeDevice& device_;
  Index floats_;
  int lanes_;
  std::shared_ptr<Storage> storage_;
};

/// A staging buffer's size, for the projections, the adjoints and the operations of a plan with this capacity.
Index staging_floats(const SystemGeometry& geometry, const Projector::Limits& limits, const Capacity& capacity);

/// Loads views from a Store, behind the slab in the staging buffer. It states that whole buffer's memory.
class StoreLoader : public ViewLoader {
 public:
  /// The references must outlive it.
  StoreLoader(StagingBuffer& staging, const SystemGeometry& geometry, const Projector::Limits& limits)
      : staging_(staging), geometry_(geometry), limits_(limits) {}

  void read_from(const Store& views) { views_ = &views; }

  Memory memory(const Capacity& capacity) const override;
  double seconds(const Capacity& capacity) const override;
  void allocate(const Capacity& capacity, DeviceStream stream) override;
  /// All windows are the same.
  Views load(Windows windows) override;

 private:
  StagingBuffer& staging_;
  const SystemGeometry& geometry_;
  Projector::Limits limits_;
  const Store* views_ = nullptr;
  Index slab_floats_ = 0;
};

/// Sums slabs in a Store, or at the start of the staging buffer.
class StoreWriter : public SlabWriter {
 public:
  /// `staging` must outlive it.
  StoreWriter(StagingBuffer& staging, const Grid& grid) : staging_(staging), grid_(grid) {}

  /// The slabs start from what the volume holds if it `adds`, and otherwise from zero.
  void write_to(const Store& volume, bool adds) {
    volume_ = &volume;
    adds_ = adds;
  }

  Limits limits() const override { return {.most_buffers = 1}; }
  Memory memory(const Capacity& /*capacity*/) const override { return {}; }
  double seconds(const Capacity& capacity) const override;
  void allocate(const Capacity& /*capacity*/, DeviceStream /*stream*/) override {}
  float* begin(const Slab& slab) override;
  void write(const Slab& slab) override;

 private:
  StagingBuffer& staging_;
  Grid grid_;
  const Store* volume_ = nullptr;
  bool adds_ = false;
  Layers voxels_;
};

/// Lets an operator that writes to a sink fill a Store.
class StoreSink : public VolumeSink {
 public:
  /// `volume` must outlive it. If all of it lies on the target's one GPU, it is summed in place.
  StoreSink(const Store& volume, const Grid& grid, const Target& target) : volume_(volume), grid_(grid) {
    if (target.device == Device::cuda && target.workers() == 1)
      in_place_ = volume.find(grid.box(), target.gpus[0]).first;
  }

  CellShape piece() const override { return band_of_rows(grid_); }
  void write(const Box& box, const float* voxels) override { volume_.write(box, voxels); }
  float* on_device() override { return in_place_; }

 private:
  const Store& volume_;
  Grid grid_;
  float* in_place_ = nullptr;
};

}  // namespace tomonest
