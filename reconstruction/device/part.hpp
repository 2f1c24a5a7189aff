#pragma once

#include <vector>

#include "reconstruction/core/memory.hpp"
#include "reconstruction/core/tally.hpp"
#include "reconstruction/geometry/footprint.hpp"

struct CUstream_st;

namespace tomonest {

/// Consecutive slices of the volume that are summed together.
struct Slab {
  Range slices;
  Footprint footprint;
  /// For each view, the rows whose repairs this slab counts.
  std::vector<Range> counted_rows;
  /// Which of the plan's slab buffers holds it.
  int buffer = 0;
  /// Views outside these add nothing to it, and are not read.
  Range views{0, kMaxViews};
};

/// The queue on which a GPU's parts do their work. Null on the CPU.
using DeviceStream = CUstream_st*;

/// The most that a part is given at one time.
struct Capacity {
  /// Of the batch that a loader loads, that a stage makes, or that a projector takes.
  Index views = 1;
  Index rows = 0;
  /// Of a slab.
  Index slices = 0;
  /// As in Plan.
  int slab_buffers = 1;
  int readers = 1;
  int writers = 1;
  Range resident_rows;
  Index band_rows = 0;
  bool staged = false;
  bool updates_slabs = false;
};

/// What a loader, a stage, a projector and a writer share: each tells the planner what it needs, so that the planner
/// knows none of them. Constructing a part touches no device and allocates no buffer.
class Part {
 public:
  Part() = default;
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  virtual ~Part() = default;

  /// The most that it holds after `allocate`. It grows with each member of `capacity`.
  virtual Memory memory(const Capacity& capacity) const = 0;
  /// The time for one batch and one slab that fill `capacity`. It only ranks plans, so it may be rough.
  virtual double seconds(const Capacity& capacity) const = 0;

  /// Once, within its device's `enter`.
  virtual void allocate(const Capacity& capacity, DeviceStream stream) = 0;
  /// Adds what it has counted since it last did, once its work has ended.
  virtual void report(Tally& /*tally*/) {}
};

}  // namespace tomonest
