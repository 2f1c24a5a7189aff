#pragma once

#include "reconstruction/data/sink.hpp"
#include "reconstruction/data/store.hpp"
#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/observer.hpp"

namespace tomonest {

/// Writes some `slices` of the `wanted` grid, within its mask, from a volume on the grid `solved`. Voxels are
/// interpolated where the two lattices differ, and are zero outside `solved`.
void write_output(const Store& volume, const Grid& solved, const SystemGeometry& wanted, Range slices, VolumeSink& sink,
                  int lanes, const Observer& observer);

/// What each lane of that holds.
Index output_bytes(const Grid& solved, const Grid& wanted, const VolumeSink& sink);

}  // namespace tomonest
