#include "reconstruction/views/metal/metal_voxels.hpp"

#include <algorithm>
#include <numeric>

#include "reconstruction/core/series.hpp"

namespace tomonest {

MetalVoxels::MetalVoxels(const Grid& grid)
    : grid_(grid),
      band_rows_(band_of_rows(grid).y),
      bands_in_slice_(ceil_div(grid.size[1], band_rows_)),
      bands_(bands_in_slice_ * grid.size[2]) {}

Index MetalVoxels::add(const Box& band, const float* voxels, float threshold, const VoxelMask& mask) {
  Band kept;
  for (Index y = band.y.begin; y < band.y.end; ++y, voxels += band.x.size()) {
    // Most rows have none, and counting vectorises.
    if (std::count_if(voxels, voxels + band.x.size(), [&](float value) { return value >= threshold; }) == 0) continue;
    for (const Range x :
         runs_where(band.x.size(), [&](Index i) { return voxels[i] >= threshold && mask.contains(i, y); })) {
      kept.runs.push_back({.y = y, .x = x, .first_value = std::ssize(kept.values)});
      kept.values.insert(kept.values.end(), voxels + x.begin, voxels + x.end);
    }
  }
  // A copy has no room to spare.
  return (bands_[number_of(band.y.begin, band.z.begin)] = kept).bytes();
}

std::span<const MetalVoxels::Run> MetalVoxels::runs_in(Index y, Index z) const {
  return std::ranges::equal_range(band_of(y, z).runs, y, {}, &Run::y);
}

Index MetalVoxels::count() const {
  Index total = 0;
  for (const Band& band : bands_) total += std::ssize(band.values);
  return total;
}

double MetalVoxels::sum() const {
  double total = 0;
  for (const Band& band : bands_) total = std::accumulate(band.values.begin(), band.values.end(), total);
  return total;
}

Index MetalVoxels::bytes() const {
  Index total = 0;
  for (const Band& band : bands_) total += Index{sizeof(Band)} + band.bytes();
  return total;
}

}  // namespace tomonest
