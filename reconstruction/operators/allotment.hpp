#pragma once

#include <vector>

#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/operators/budgets.hpp"
#include "reconstruction/operators/shares.hpp"
#include "reconstruction/projectors/projector.hpp"

namespace tomonest {

/// Where a Store's floats lie. The CPU's own memory counts as `device`.
enum class Home { device, host, file };

/// What a job will ask of its devices.
struct Workload {
  /// Those that gain most from being near the device come first.
  std::vector<StoreShape> stores;
  /// The most views in one projection.
  Index views = 0;
  /// The caller brings Stores of its own, which may lie anywhere.
  bool brings_stores = false;
};

/// How operators and solvers spend the budgets. No choice here changes a voxel.
struct Allotment {
  Shares shares;
  /// The views, rows and slices that a projector pair takes at one time.
  Capacity capacity;
  /// Each device's room for the parts of Stores that lie elsewhere.
  Index staging_floats = 0;
  /// Each GPU's threads for copies from and to the host.
  int lanes = 1;
  /// For each of the workload's stores: its place, and what it takes. As in Plan, the host's bytes are those of the
  /// process, and the GPU's those of one worker.
  std::vector<Home> homes;
  std::vector<Memory> store_bytes;
  Memory bytes;
  Index file_bytes = 0;

  /// The adjoint's slabs are cells of this depth.
  Index adjoint_depth = 0;

  /// From the lowest up. None lies in two devices' shares.
  std::vector<Range> forward_slabs(const Grid& grid) const;
};

/// If nothing fits, it throws an error that gives the least budget that would. `pair` stands for that of each worker.
Allotment allot(const RayGeometry& geometry, const Projector& pair, const Workload& workload, const Target& target,
                const Budgets& budgets, const Assignment& assignment);

}  // namespace tomonest
