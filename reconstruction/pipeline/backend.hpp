#pragma once

#include "reconstruction/pipeline/plan.hpp"

namespace tomonest {

struct Slab {
  Range slices;
  Footprint footprint;
  /// For each view, the rows whose repairs this slab counts.
  std::vector<Range> counted_rows;
  /// Which of the plan's slab buffers holds it.
  int buffer = 0;
};

/// Stages overlap, so their seconds can add up to more than the job's.
struct Tally {
  double read_seconds = 0;
  double filter_seconds = 0;
  /// With the packing of textures.
  double backproject_seconds = 0;
  double write_seconds = 0;
  /// Counted on the device.
  Index child_grids = 0;
  Index repaired_pixels = 0;

  Tally& operator+=(const Tally& other) {
    read_seconds += other.read_seconds;
    filter_seconds += other.filter_seconds;
    backproject_seconds += other.backproject_seconds;
    write_seconds += other.write_seconds;
    child_grids += other.child_grids;
    repaired_pixels += other.repaired_pixels;
    return *this;
  }
};

/// One worker's means of turning views into slabs. `begin`, `add` and `end` come from one thread. `drain` may run on
/// another, while the next slab is begun in the other buffer.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual void begin(const Slab& slab) = 0;
  /// Reads, corrects, filters and back-projects a batch. It may return before the work is done.
  virtual void add(const Slab& slab, Range views) = 0;
  virtual void end(const Slab& slab) = 0;
  /// Waits for the slab, and writes it to the sink if nothing failed.
  virtual void drain(const Slab& slab) = 0;
  /// After the last drain.
  virtual Tally tally() = 0;
};

/// What a back end works on. It outlives the back end.
struct Workload {
  const Problem& problem;
  const Plan& plan;
  const ProjectionSource& source;
  VolumeSink& sink;
  const Observer& observer;

  Box box_of(const Slab& slab) const { return {problem.grid().box().x, problem.grid().box().y, slab.slices}; }
};

}  // namespace tomonest
