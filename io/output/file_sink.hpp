#pragma once

#include <atomic>
#include <span>

#include "io/guard/guard.hpp"
#include "io/guard/partial.hpp"
#include "io/image/writer.hpp"
#include "io/output/output.hpp"
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/sink.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest::io {

/// Where the floats wait until the volume's range is known, if an integer type has none. Only `disk` can be resumed.
enum class Staging {
  /// In the one slab that holds the whole volume. That tells only its least and its greatest voxel.
  slab,
  memory,
  disk
};

/// Gives the floats of a box. Many threads call it at once.
using Fill = std::function<void(const Box& box, float* voxels)>;

struct SavingMemory {
  /// For all threads. There is one even if this is too little for it.
  Index budget = available_host_memory() / 2;
  /// What one call of `fill` takes for itself.
  Index fill_bytes = 0;
};

/// Writes a volume in 1/mm to an Output, by way of its Partial. Constructing it touches no file.
class FileSink : public VolumeSink {
 public:
  /// `partial` and `guard` must outlive it.
  FileSink(Output output, const Grid& grid, const Partial& partial, const Guard& guard);

  /// The output is of an integer type with no range. The floats then wait on the disk, unless `stage_in` says otherwise
  /// before the job is planned.
  bool stages() const { return is_integer(output_.type) && !output_.range; }
  /// With 8 bits, a few hot voxels must be told from the rest.
  bool can_stage_in_slab() const { return bytes_of(output_.type) > 1; }
  void stage_in(Staging staging);

  CellShape piece() const override { return writer_->piece(); }
  Index scratch_bytes() const override;
  void write(const Box& box, const float* voxels) override;
  /// Slices do not count as done if an input has changed meanwhile.
  void commit(Range slices) override;

  Index held_bytes() const override;
  bool needs_range() const override { return stages_in(Staging::slab); }
  void set_range(VoxelRange range) override;
  std::optional<Encoding> encoding() const override { return encoding_; }
  void write_encoded(const Box& box, const void* stored, Index clipped) override;

  Index disk_bytes() const;

  /// Clears the Partial, which this process has locked, if the disk then has room for the output.
  void start();
  /// Goes on with what the Partial holds. Returns the slices that it counted as done, but whose files have gone.
  Index resume();
  /// Each asks `fill` for every piece, and throws an InputError for a voxel that the type cannot store.
  VoxelRange find_range(const Fill& fill, SavingMemory memory, const Observer& observer) const;
  void write_all(const Fill& fill, SavingMemory memory, const Observer& observer);
  /// After the last slab, within about `memory` bytes. Returns the volume's files, in the Partial's result folder.
  std::vector<fs::path> finish(Index memory, const Observer& observer);
  /// After `finish`: the voxels that did not fit the type, in all processes and all runs.
  Index clipped() const;

 private:
  /// By this process.
  Index clipped_in(Range slices) const;
  void require_space(Index needed) const;
  /// From the floats that have waited.
  void convert(const Fill& fill, Index memory, const Observer& observer);
  void for_each_piece(const Fill& fill, SavingMemory memory, const Observer& observer,
                      const std::function<void(const Box&, std::span<const float>)>& use) const;
  /// Makes `writer_` and `encoding_` those of the output itself.
  void aim_at(const Output& output);
  bool stages_in(Staging staging) const { return stages() && staging_ == staging; }
  bool can_resume() const { return !stages() || staging_ == Staging::disk; }
  fs::path staging_path() const { return partial_.work_folder() / "floats.mha"; }

  Output output_;
  Grid grid_;
  const Partial& partial_;
  const Guard& guard_;
  Staging staging_ = Staging::disk;
  std::unique_ptr<Writer> writer_;
  /// Absent while floats are written as they are.
  std::optional<Encoding> encoding_;
  /// For `Staging::memory`.
  HostBuffer floats_;
  std::vector<std::atomic<Index>> clipped_by_slice_;
};

/// Unless there are none.
void warn_of_clipping(Index clipped, const Observer& observer);

struct Saved {
  /// Of an integer type.
  std::optional<std::pair<double, double>> range;
  Index clipped = 0;
};

/// Saves a small volume, or one that `fill` makes piece by piece, with no resuming. To find a range, it asks for each
/// piece twice.
Saved save_volume(Output output, const Grid& grid, const Guard& guard, bool force, const Observer& observer,
                  const Fill& fill, SavingMemory memory = {});

}  // namespace tomonest::io
