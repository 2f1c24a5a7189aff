#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "reconstruction/core/tiling.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/device/part.hpp"
#include "reconstruction/operators/shares.hpp"

namespace tomonest {

/// Where floats lie. The CPU's own memory counts as `device`.
enum class Location { device, host, file };

/// Of what each device keeps of a Store, the first layers lie on the device, the next on the host, and the rest in a
/// file.
struct PlacedStore {
  StoreShape shape;
  Index device_layers = 0, host_layers = 0;
  /// Of the layers that are in steady use.
  Location farthest = Location::device;
  Memory bytes;
  /// Of this process, for those layers. The others take no disk until they are used.
  Index file_bytes = 0;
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
  /// As in Workload.
  bool updates_slabs = false;
  /// A projection into a Store on the device is made in bands of so many rows, if that is more than `rows` allows.
  Index band_rows = 0;
  /// The disk that a solver's checkpoints take.
  Index checkpoint_bytes = 0;
  /// That by which a region's surroundings are solved first. Null if there are none.
  std::shared_ptr<const Plan> surroundings;

  Capacity capacity() const {
    return {.views = batch,
            .rows = rows.back(),
            .slices = depth,
            .slab_buffers = slab_buffers,
            .readers = readers,
            .writers = writers,
            .resident_rows = resident_rows,
            .band_rows = band_rows,
            .staged = staged,
            .updates_slabs = updates_slabs};
  }

  bool has_store(const std::string& name) const {
    return std::ranges::any_of(stores, [&](const PlacedStore& placed) { return placed.shape.name == name; });
  }
  const PlacedStore& store(const std::string& name) const {
    return *std::ranges::find(stores, name, [](const PlacedStore& placed) { return placed.shape.name; });
  }

  /// The disk that the Stores take, if all processes need as much as this one.
  Index file_bytes() const {
    Index own = 0;
    for (const PlacedStore& placed : stores) own += placed.file_bytes;
    return own * assignment.processes + (surroundings ? surroundings->file_bytes() : 0);
  }
};

}  // namespace tomonest
