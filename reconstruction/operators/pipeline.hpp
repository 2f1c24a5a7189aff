#pragma once

#include <span>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/operators/plan.hpp"
#include "reconstruction/projectors/projector.hpp"
#include "reconstruction/views/view_reader.hpp"

namespace tomonest {

/// One device's way from views to a volume: a reader makes a batch, a projector adds it to a slab, and a writer puts
/// the slab away. FBP and the adjoint of the X-ray transform differ only in these three.
class Pipeline {
 public:
  /// The rows of a view that each stage reads, and last that the projector reads.
  struct Rows {
    std::vector<Index> most;
    /// Over all slabs and the views that they read.
    std::vector<double> mean;
    /// The raw rows from the first that any slab reads to the last.
    Range read{kMaxSide, 0};
    /// The views that a slab reads on average, and those from the first that any reads to the last.
    double mean_views = 0;
    Range views{kMaxViews, 0};
  };

  /// `geometry` is the projector's, and must outlive it.
  Pipeline(const SystemGeometry& geometry, ViewReader reader, std::unique_ptr<Projector> projector,
           std::unique_ptr<SlabWriter> writer);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  const SystemGeometry& geometry() const { return geometry_; }
  ComputeDevice& device() const { return reader_.device(); }
  const ViewLoader& loader() const { return reader_.loader(); }
  Projector& projector() const { return *projector_; }
  SlabWriter& writer() const { return *writer_; }

  Rows rows_for(const std::vector<Range>& slabs) const;
  // The sums of what the parts state.
  Memory memory(const Plan& plan) const;
  double batch_seconds(const Plan& plan) const;

  // The rest is called within the device's `enter`.
  /// It does nothing a second time, so it must always get a plan of the same sizes.
  void allocate(const Plan& plan);
  /// `slices`, with those of `views` and the rows that the projector needs for them.
  Slab slab_of(Range slices, Range views) const;
  void begin(const Slab& slab);
  /// It may return before the work is done.
  void add(const Slab& slab, Range views);
  void end(const Slab& slab);
  /// Waits for the slab, and writes it if nothing failed. Meanwhile, another thread may sum the next slab.
  /// The work of a projector that also projects is left for its owner to verify, so that the host never waits here.
  void drain(const Slab& slab);
  /// Since it was last taken. It comes after the last drain.
  Tally take_tally();

 private:
  void clear_if_blank(const Slab& slab);
  Range views_for(Range slices, Range views) const;
  Footprint footprint_for(Range slices) const;
  Windows windows_of(const Slab& slab, Range views) const;

  /// It keeps the device current while the parts end.
  std::shared_ptr<void> closing_;
  const SystemGeometry& geometry_;
  ViewReader reader_;
  std::unique_ptr<Projector> projector_;
  std::unique_ptr<SlabWriter> writer_;
  Projector::Limits limits_;
  bool allocated_ = false;
  float* voxels_ = nullptr;
  /// They have yet to be set to zero.
  bool is_blank_ = false;
};

/// Adds `views` to each of `slabs`, a batch at a time, as the plan's sizes allow. The pipelines take the slabs in turn,
/// and each slab is committed when it is whole.
Tally sweep(std::span<Pipeline* const> pipelines, const Plan& plan, const std::vector<Range>& slabs, Range views,
            const Observer& observer);

}  // namespace tomonest
