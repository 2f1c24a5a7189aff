#pragma once

#include <atomic>

#include "io/guard/guard.hpp"
#include "io/guard/partial.hpp"
#include "io/image/writer.hpp"
#include "io/volume/output.hpp"
#include "reconstruction/data/sink.hpp"
#include "reconstruction/host_buffer.hpp"

namespace tomonest::io {

/// Where the floats wait until the volume's range is known, if an integer type has none. Only `disk` can be resumed.
enum class Staging {
  /// In the one slab that holds the whole volume.
  slab,
  memory,
  disk
};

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
  /// Writes every piece, whose floats `fill` gives.
  void write_all(const std::function<void(const Box&, float*)>& fill, SavingMemory memory, const Observer& observer);
  /// After the last slab, within about `memory` bytes. Returns the volume's files, in the Partial's result folder.
  std::vector<fs::path> finish(Index memory, const Observer& observer);

 private:
  void require_space(Index needed) const;
  /// `fill` gives the floats of a box.
  void convert(VoxelRange range, const std::function<void(const Box&, float*)>& fill, Index memory,
               const Observer& observer);
  void convert_file(Index memory, const Observer& observer);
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

/// Saves a small volume, or one that `fill` makes piece by piece, with no resuming. Returns the voxels that were
/// clipped.
Index save_volume(const Output& output, const Grid& grid, const Guard& guard, bool force, const Observer& observer,
                  const std::function<void(const Box&, float*)>& fill, SavingMemory memory = {});

}  // namespace tomonest::io
