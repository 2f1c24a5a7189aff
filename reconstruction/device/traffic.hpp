#pragma once

#include "reconstruction/core/sink.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest {

/// The two ends of a sweep. They outlive its workers.
struct Traffic {
  const ProjectionSource& source;
  VolumeSink& sink;
  const Grid& grid;

  Index piece_bytes() const { return sink.piece().count() * kFloatBytes; }
  /// What the source and the sink take for themselves, on the host.
  Index scratch_bytes(int readers, int writers) const {
    return readers * source.scratch_bytes() + writers * sink.scratch_bytes();
  }
};

}  // namespace tomonest
