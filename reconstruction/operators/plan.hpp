#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/device/part.hpp"

namespace tomonest {

/// What a Store holds. Devices share a volume by its slices, and views by their rows.
enum class StoreKind { volume, views };

struct StoreShape {
  std::string name;
  StoreKind kind = StoreKind::volume;
  std::array<Index, 3> size{};

  Box box() const { return {{0, size[0]}, {0, size[1]}, {0, size[2]}}; }
};

/// Which part of an array each device works on.
struct Shares {
  /// In all processes.
  Index devices = 1;
  /// Shares of a volume start at multiples of this.
  Index slice_step = 1;

  /// `box` has all of a volume's slices, or all rows of some views.
  Box of(Box box, StoreKind kind, Index place) const {
    if (kind == StoreKind::views) return {box.x, share_of(box.y, place, devices), box.z};
    const Range steps = share_of({0, ceil_div(box.z.end, slice_step)}, place, devices);
    return {box.x, box.y, Range{steps.begin * slice_step, steps.end * slice_step} & box.z};
  }
};

/// Where a Store's floats lie. The CPU's own memory counts as `device`.
enum class Location { device, host, file };

struct PlacedStore {
  StoreShape shape;
  Location location = Location::device;
  Memory bytes;
};

/// How a job is cut up to fit the budgets. No choice here changes a voxel.
struct Plan {
  Target target;
  Assignment assignment;
  std::vector<Range> slabs;
  /// The most slices in a slab, and the most views in a batch.
  Index depth = 0;
  Index batch = 0;
  /// The most rows of a view that each stage reads, and last that the projector reads.
  std::vector<Index> rows;
  /// With two, a slab is written while the next is computed.
  int slab_buffers = 1;
  /// Threads of each worker that hold a buffer for reading, and for writing.
  int readers = 1;
  int writers = 1;
  /// For all workers of the process on the host, and for one worker on its GPU.
  Memory bytes;
  Index bytes_to_read = 0;

  /// Of a compressed source, these rows of the first `kept_views` stay in host memory from one slab to the next.
  Range kept_rows;
  Index kept_views = 0;
  /// These raw rows of all views stay on the GPU from one slab to the next, so that each is read once.
  Range resident_rows;

  /// The Stores that the job holds, and how the devices share them.
  std::vector<PlacedStore> stores;
  Shares shares;
  /// Some Store may lie elsewhere than on the device that works on it, and pass through its staging buffer.
  bool staged = false;
  /// The disk that a solver's checkpoints take.
  Index checkpoint_bytes = 0;

  Capacity capacity() const {
    return {.views = batch,
            .rows = rows.back(),
            .slices = depth,
            .slab_buffers = slab_buffers,
            .readers = readers,
            .writers = writers,
            .resident_rows = resident_rows,
            .staged = staged};
  }

  const PlacedStore& store(const std::string& name) const {
    return *std::ranges::find(stores, name, [](const PlacedStore& placed) { return placed.shape.name; });
  }

  /// The disk that the Stores take.
  Index file_bytes() const {
    Index floats = 0;
    for (const PlacedStore& placed : stores)
      floats += placed.location == Location::file ? placed.shape.box().count() : 0;
    return floats * kFloatBytes;
  }
};

}  // namespace tomonest
