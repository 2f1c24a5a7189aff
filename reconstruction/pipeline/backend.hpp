#pragma once

#include "reconstruction/data/slab.hpp"
#include "reconstruction/interfaces/tally.hpp"
#include "reconstruction/pipeline/plan.hpp"

namespace tomonest {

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
