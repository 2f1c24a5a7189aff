#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reconstruction/device/target.hpp"
#include "reconstruction/geometry/footprint.hpp"

namespace tomonest {

/// The part of a job that one sweep does, and who else is at work.
struct Assignment {
  /// The slices still to do. All of them when absent.
  std::optional<std::vector<Range>> slices;
  /// The processes that share these slices, and how many of them are on this machine.
  int processes = 1;
  int local_processes = 1;
  /// Slices a slab, where processes must agree on it. 0 leaves the choice to the plan.
  Index depth = 0;
  /// The processes that use this one's GPU, itself among them. 0 stands for all on this machine.
  int gpu_processes = 0;
  /// What the caller holds on the GPU for each worker. It counts against the budget.
  Index held_gpu_bytes = 0;
};

/// How a job is cut up to fit the budgets. No choice here changes a voxel.
struct Plan {
  Target target;
  std::vector<Range> slabs;
  /// The most slices in a slab, and the most binned rows that a slab needs of a view.
  Index depth = 0;
  Index window_rows = 0;
  Index batch = 0;
  /// With two, a slab is written while the next is computed.
  int slab_buffers = 1;
  /// Threads of each worker that hold a buffer for reading, and for writing.
  int readers = 1;
  int writers = 1;
  /// For all workers of the process on the host, and for one worker on its GPU.
  Index host_bytes = 0;
  Index gpu_bytes = 0;
  Index bytes_to_read = 0;
  /// For each stage, the most rows that it reads of a view.
  std::vector<Index> stage_rows;
  /// Of a compressed source, these rows of the first `kept_views` stay in host memory from one slab to the next.
  Range kept_rows;
  Index kept_views = 0;
  /// These raw rows of all views stay on the GPU from one slab to the next, so that each is read once.
  Range resident_rows;
};

}  // namespace tomonest
