#include "reconstruction/methods/metal/restoring_sink.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest {

RestoringSink::RestoringSink(VolumeSink& sink, const SystemGeometry& wanted, const MetalVoxels& metal)
    : sink_(sink), wanted_(wanted), metal_(metal) {
  constexpr double kRounding = 1e-5;
  const Grid& from = metal.grid();
  const Grid& to = wanted.grid;
  for (int axis = 0; axis < 3; ++axis) {
    overlaps_[axis].resize((axis == 0 ? from : to).size[axis]);
    // A finer voxel is widened to one of the metal's, which interpolates linearly.
    const double width = std::max(to.voxel_mm[axis] / from.voxel_mm[axis], 1.0);
    for (Index i = 0; i < to.size[axis]; ++i) {
      const double low =
          (to.position(axis, static_cast<double>(i)) - from.position(axis, 0)) / from.voxel_mm[axis] + (1 - width) / 2;
      const Range met =
          Range{std::llround(std::floor(low + kRounding)), std::llround(std::ceil(low + width - kRounding))} &
          from.box()[axis];
      for (Index k = met.begin; k < met.end; ++k) {
        const double shared = std::min(low + width, static_cast<double>(k + 1)) - std::max(low, static_cast<double>(k));
        overlaps_[axis][axis == 0 ? k : i].push_back({axis == 0 ? i : k, static_cast<float>(shared / width)});
      }
    }
  }
}

Index RestoringSink::scratch_bytes() const {
  return sink_.scratch_bytes() + Tiling(wanted_.grid.box(), piece())[0].count() * kFloatBytes;
}

void RestoringSink::restore(std::span<const MetalVoxels::Run> runs, Index metal_z, float share, Index y, Index z,
                            const float* cured, float* out) const {
  const VoxelMask mask = wanted_.mask_of(z);
  for (const MetalVoxels::Run& run : runs) {
    const float* values = metal_.values_of(run, metal_z);
    for (Index i = 0; i < run.x.size(); ++i) {
      for (const auto [x, along] : overlaps_[0][run.x.begin + i]) {
        if (mask.contains(x, y)) out[x] += share * along * (values[i] - cured[x]);
      }
    }
  }
}

void RestoringSink::write(const Box& box, const float* voxels) {
  std::vector<float> restored;
  for (Index row = 0; row < box.y.size() * box.z.size(); ++row) {
    const Index y = box.y.begin + row % box.y.size();
    const Index z = box.z.begin + row / box.y.size();
    for (const Overlap up : overlaps_[2][z]) {
      for (const Overlap across : overlaps_[1][y]) {
        const std::span runs = metal_.runs_in(across.other, up.other);
        if (runs.empty()) continue;
        if (restored.empty()) restored.assign(voxels, voxels + box.count());
        restore(runs, up.other, up.share * across.share, y, z, voxels + row * box.x.size(),
                &restored[row * box.x.size()]);
      }
    }
  }
  sink_.write(box, restored.empty() ? voxels : restored.data());
}

}  // namespace tomonest
