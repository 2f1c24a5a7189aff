#pragma once

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/sink.hpp"
#include "reconstruction/core/store.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest {

/// Writes some `slices` of the `wanted` grid, within its mask, from a volume on the grid `solved`. Voxels are
/// interpolated where the two lattices differ, and are zero outside `solved`.
void write_output(const Store& volume, const Grid& solved, const SystemGeometry& wanted, Range slices, VolumeSink& sink,
                  int lanes, const Observer& observer);

/// What each lane of that holds.
Index output_bytes(const Grid& solved, const Grid& wanted, const VolumeSink& sink);

}  // namespace tomonest
