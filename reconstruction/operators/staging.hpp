#pragma once

#include <functional>

#include "reconstruction/core/sink.hpp"
#include "reconstruction/device/compute_device.hpp"
#include "reconstruction/device/target.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/projectors/projector.hpp"

namespace tomonest {

/// One device's room for the parts of Stores that lie elsewhere. With two sides, one is filled and emptied while the
/// device works on the other. A side is allocated when it is first needed.
class StagingBuffer {
 public:
  /// `device` must outlive it. Each side has so many `floats`. It copies on `lanes` threads.
  StagingBuffer(ComputeDevice& device, Index floats, int sides, int lanes)
      : device_(device), floats_(floats), lanes_(lanes), sides_(sides) {}

  Index floats() const { return floats_; }

  /// The box in the device's memory: where it lies, or else in this buffer. Unless it `reads`, its values may be
  /// undefined.
  Layers open(const Store& store, const Box& box, bool reads);
  /// After writing to what `open` gave.
  void close(const Store& store, const Box& box, Layers layers) const;
  /// The whole side as a Store of some slices, whose floats are undefined.
  Store scratch(const Box& slices);
  /// All work on what was opened has been queued. The next box goes to the other side.
  void release();

 private:
  struct Side {
    std::shared_ptr<Storage> storage;
    /// After its last use.
    ComputeDevice::Fence free;
  };

  float* take(Index floats);

  ComputeDevice& device_;
  Index floats_;
  int lanes_;
  std::vector<Side> sides_;
  std::size_t side_ = 0;
  /// Of that side.
  Index taken_ = 0;
};

/// The floats of a side of each of a device's staging buffers.
struct StagingSizes {
  /// For a slab to project, or to sum.
  Index slab = 0;
  /// For a band of views, or a block of an operation.
  Index parts = 0;
  /// For a slice that an InPlaceUpdate holds back.
  Index slice = 0;
  int sides = 1;

  static StagingSizes of(const SystemGeometry& geometry, const Projector::Limits& limits, const Capacity& capacity);
  /// One slice is held back at the start of a device's share, and two take turns at the ends of its slabs.
  Index floats() const { return sides * (slab + parts) + 3 * slice; }
};

/// A device with its staging buffers.
struct StagingBuffers {
  StagingBuffers(ComputeDevice& own, const StagingSizes& sizes, int copy_lanes)
      : device(own),
        lanes(copy_lanes),
        slabs(own, sizes.slab, sizes.sides, lanes),
        parts(own, sizes.parts, sizes.sides, lanes),
        first_slice(own, sizes.slice, 1, lanes),
        last_slices(own, sizes.slice, 2, lanes) {}

  ComputeDevice& device;
  int lanes;
  StagingBuffer slabs, parts, first_slice, last_slices;
};

/// Loads views from a Store. It states the memory of all staging buffers.
class StoreLoader : public ViewLoader {
 public:
  /// The references must outlive it.
  StoreLoader(StagingBuffers& staging, const SystemGeometry& geometry, const Projector::Limits& limits)
      : staging_(staging), geometry_(geometry), limits_(limits) {}

  void read_from(const Store& views) { views_ = &views; }

  Memory memory(const Capacity& capacity) const override;
  double seconds(const Capacity& capacity) const override;
  void allocate(const Capacity& /*capacity*/, DeviceStream /*stream*/) override {}
  /// All windows are the same.
  Views load(Windows windows) override;
  void mark_used() override { staging_.parts.release(); }

 private:
  StagingBuffers& staging_;
  const SystemGeometry& geometry_;
  Projector::Limits limits_;
  const Store* views_ = nullptr;
};

/// Sums slabs in a Store, or in the staging buffer. It only queues its copies.
class StoreWriter : public SlabWriter {
 public:
  /// Is given a Store on the device that holds a slab's sums, and the slab. It queues all that reads them.
  using Use = std::function<void(const Store&, const Box&)>;

  /// `staging` must outlive it.
  StoreWriter(StagingBuffers& staging, const Grid& grid) : staging_(staging), grid_(grid) {}

  /// The slabs start from what the volume holds if it `adds`, and otherwise from zero. With a `use`, the volume must
  /// lie on the device, or have no floats: the slabs are then kept nowhere.
  void write_to(const Store& volume, bool adds, Use use = nullptr);

  Limits limits() const override { return {.most_buffers = staging_.device.info().is_gpu() ? 2 : 1}; }
  Memory memory(const Capacity& /*capacity*/) const override { return {}; }
  double seconds(const Capacity& capacity) const override;
  void allocate(const Capacity& /*capacity*/, DeviceStream /*stream*/) override {}
  float* begin(const Slab& slab) override;
  bool begins_blank() const override { return !adds_; }
  void end(const Slab& slab) override;
  void write(const Slab& /*slab*/) override {}

 private:
  StagingBuffers& staging_;
  Grid grid_;
  Store volume_;
  /// The volume, or the slab in hand.
  Store sums_;
  Use use_;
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
