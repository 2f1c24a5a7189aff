#include "job/run/room.hpp"

#include <fmt/format.h>

namespace tomonest {

Plan stage_nearest(io::FileSink& sink, const Reconstructor& method, const Plan& on_disk) {
  constexpr Index kFairBatch = 32;
  for (const io::Staging staging : {io::Staging::slab, io::Staging::memory}) {
    if (staging == io::Staging::slab && (on_disk.target.workers() > 1 || !sink.can_stage_in_slab())) continue;
    sink.stage_in(staging);
    const Assignment all{.depth = staging == io::Staging::slab ? on_disk.slabs.back().end : 0};
    const std::optional<Plan> plan = method.plan_if_it_fits(sink, all);
    if (plan && plan->batch >= std::min(on_disk.batch, kFairBatch)) return *plan;
  }
  sink.stage_in(io::Staging::disk);
  return on_disk;
}

bool make_room_for_solver(const io::Partial& partial, const LastingFolder& folder, const Plan& plan, Index output_bytes,
                          const Observer& observer) {
  // The whole volume is written anew, perhaps by other processes than before.
  for (const Range slices : partial.done()) partial.mark_undone(slices);
  folder.remove_scratch();
  const std::optional<Index> free = partial.free_bytes();
  if (!free) return true;
  const Index room = *free + partial.disk_bytes();
  const Index needed = output_bytes + plan.file_bytes();
  if (room < needed) {
    throw MachineError(
        fmt::format("not enough disk space in {}: the volume and the solver's files need {}, and {} is free",
                    partial.folder().string(), format_bytes(needed), format_bytes(room)));
  }
  if (room >= needed + plan.checkpoint_bytes) return true;
  observer.warn(fmt::format("the disk lacks {} for the solver's checkpoints, so --resume cannot continue this run",
                            format_bytes(needed + plan.checkpoint_bytes - room)));
  return false;
}

}  // namespace tomonest
