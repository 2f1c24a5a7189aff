#pragma once

#include <memory>
#include <vector>

#include "reconstruction/device/worker.hpp"
#include "reconstruction/operators/plan.hpp"
#include "reconstruction/projectors/projector.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest {

/// One worker's way from a source to a sink: the worker loads a batch, each stage changes it, and the body sums it.
class Pipeline {
 public:
  /// The rows of a view that each stage reads, and last that the body reads.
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

  /// There is at least one stage. `geometry` is the body's, and must outlive it.
  Pipeline(const SystemGeometry& geometry, std::unique_ptr<Worker> worker,
           std::vector<std::unique_ptr<ViewStage>> stages, std::unique_ptr<Projector> body);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  const SystemGeometry& geometry() const { return geometry_; }
  Projector::Limits limits() const { return body_->limits(); }
  /// `slices`, with the rows that the body needs for them.
  Slab slab_of(Range slices) const;
  Rows rows_for(const std::vector<Range>& slabs) const;

  // The sums of what the parts state for the plan's batch, rows, depth, buffers and threads.
  Memory memory(const Plan& plan) const;
  double batch_seconds(const Plan& plan) const;
  double write_seconds(const Plan& plan) const;

  /// From here on, every call but `drain` comes from this thread, and so does the destructor.
  void allocate(const Plan& plan);
  void begin(const Slab& slab);
  /// It may return before the work is done.
  void add(const Slab& slab, Range views);
  void end(const Slab& slab);
  /// Waits for the slab, and writes it to the sink if nothing failed. Meanwhile the next slab may be under way.
  void drain(const Slab& slab);
  /// After the last drain.
  Tally tally();

 private:
  // A link joins two parts: link 0 carries raw views to the first stage, and the last link leads to the body.
  std::size_t last_link() const { return stages_.size(); }
  Range views_for(Range slices) const;
  std::vector<Windows> windows_of(const Footprint& footprint, Range views) const;
  Capacity capacity_of(std::size_t link, const Plan& plan) const;
  Index view_bytes_of(std::size_t link, const Plan& plan) const;

  const SystemGeometry& geometry_;
  /// It owns the device, so it ends last.
  std::unique_ptr<Worker> worker_;
  std::vector<std::unique_ptr<ViewStage>> stages_;
  std::unique_ptr<Projector> body_;
  /// The buffers of the links from one stage to the next.
  std::vector<Views> between_;
  float* voxels_ = nullptr;
};

}  // namespace tomonest
