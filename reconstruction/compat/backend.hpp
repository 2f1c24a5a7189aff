#pragma once

#include <memory>

#include "reconstruction/compat/problem.hpp"
#include "reconstruction/correction/host_pass.hpp"
#include "reconstruction/data/sink.hpp"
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

/// Picks the fastest plan that fits. If none does, throws an error that gives the least budget that would.
Plan make_plan(const Problem& problem, const Target& target, const ProjectionSource& source, VolumeSink& sink,
               const Assignment& assignment = {});

/// Reconstructs the plan's slabs. Workers take them in turn, and each is committed to the sink when it is whole.
Tally run(const Problem& problem, const Plan& plan, const ProjectionSource& source, VolumeSink& sink,
          const Observer& observer = {});

std::unique_ptr<Backend> make_gpu_backend(const Workload& work, int gpu);

namespace cpu {

std::unique_ptr<Backend> make_backend(const Workload& work);

/// Corrects, weights and ramp-filters rows `window` of one view into `out`, which has a ViewLayout.
/// Returns the pixels repaired in the rows `counted`.
Index filter_view(const Problem& problem, const RawRows& raw, Index view, Range window, Range counted, float* out);

}  // namespace cpu

namespace cuda {

inline Index fft_pairs(const Problem& problem) {
  return fft_pairs(problem.projector.view_count(), problem.projector.rows, problem.layout.length);
}

inline Index fft_bytes(const Problem& problem) { return fft_pairs(problem) * problem.layout.length * 2 * kFloatBytes; }

/// One view's texture memory.
inline Index texture_bytes(Sampling sampling, const Packing& packing, Index columns, Index rows) {
  return sampling == Sampling::packed ? packed_view_bytes(packing, columns, rows)
                                      : layer_bytes(columns * kFloatBytes, rows);
}

}  // namespace cuda
}  // namespace tomonest
