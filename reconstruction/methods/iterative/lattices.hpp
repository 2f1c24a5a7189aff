#pragma once

#include <vector>

#include "reconstruction/core/store.hpp"
#include "reconstruction/methods/knowledge.hpp"

// From the voxels of one grid to those of another.
namespace tomonest {

/// A voxel lies `share` of the way from the other grid's voxel `first` to the next. `first` is negative outside it.
struct LatticePlace {
  Index first = 0;
  float share = 0;
};

/// For each voxel of `wanted` along one axis, its place in `given`.
std::vector<LatticePlace> places_along(int axis, const Grid& given, const Grid& wanted);

/// What becomes of the voxels that a volume does not reach.
enum class Beyond { nearest, zero, kept };

/// Interpolates a volume that has its `place` into some slices of a Store on the grid `solved`, on so many `lanes`.
void overlay(const KnownVolume& given, Beyond across, Beyond along_z, const Store& volume, const Grid& solved,
             Range slices, int lanes);

}  // namespace tomonest
