#pragma once

#include "io/output/file_sink.hpp"
#include "job/work_folders.hpp"
#include "reconstruction/methods/reconstruct.hpp"

// Where a run keeps its unfinished work.
namespace tomonest {

/// For an output that needs the volume's range: keeps the floats in one slab, or else in host memory, if a budget has
/// room for them beside a fair batch. `on_disk` is the plan that keeps them on the disk. Returns the plan to follow.
Plan stage_nearest(io::FileSink& sink, const Reconstructor& method, const Plan& on_disk);

/// Clears the Partial of what a solver does not go on from. Returns whether the disk has room for checkpoints too, and
/// throws if it has none for the rest.
bool make_room_for_solver(const io::Partial& partial, const LastingFolder& folder, const Plan& plan, Index output_bytes,
                          const Observer& observer);

}  // namespace tomonest
