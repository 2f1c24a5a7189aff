#pragma once

#include <atomic>

#include "io/guard/guard.hpp"
#include "io/guard/partial.hpp"
#include "io/image/writer.hpp"
#include "io/volume/output.hpp"
#include "reconstruction/data/sink.hpp"

namespace tomonest::io {

/// Writes a volume in 1/mm to an Output, by way of its Partial. Constructing it touches no file.
///
/// An integer type with no range needs the volume's extremes, so the volume is first kept as floats and converted by
/// `finish`.
class FileSink : public VolumeSink {
 public:
  /// `partial` and `guard` must outlive it.
  FileSink(Output output, const Grid& grid, const Partial& partial, const Guard& guard);

  CellShape piece() const override { return writer_->piece(); }
  Index scratch_bytes() const override;
  void write(const Box& box, const float* voxels) override;
  /// Slices do not count as done if an input has changed meanwhile.
  void commit(Range slices) override;

  Index disk_bytes() const;

  /// Clears the Partial, which this process has locked, if the disk then has room for the output.
  void start();
  /// Goes on with what the Partial holds. Returns the slices that it counted as done, but whose files have gone.
  Index resume();
  /// After the last slab, within about `memory` bytes. Returns the volume's files, in the Partial's result folder.
  std::vector<fs::path> finish(Index memory, const Observer& observer);

 private:
  void require_space(Index needed) const;
  void convert_floats(Index memory, const Observer& observer);
  std::unique_ptr<Writer> final_writer(const ValueScale& scale) const;
  bool staged() const { return is_integer(output_.type) && !output_.range; }
  fs::path staging_path() const { return partial_.work_folder() / "floats.mha"; }

  Output output_;
  Grid grid_;
  const Partial& partial_;
  const Guard& guard_;
  ValueScale scale_;
  std::unique_ptr<Writer> writer_;
  std::vector<std::atomic<Index>> clipped_by_slice_;
};

/// Saves a small volume, or one that `fill` makes piece by piece, with no resuming.
void save_volume(const Output& output, const Grid& grid, const Guard& guard, bool force, const Observer& observer,
                 const std::function<void(const Box&, float*)>& fill);

}  // namespace tomonest::io
