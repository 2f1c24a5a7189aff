#include "reconstruction/methods/metal/prior.hpp"

#include <algorithm>
#include <numeric>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/series.hpp"
#include "reconstruction/methods/metal/levels.hpp"
#include "reconstruction/operators/quiet_fbp.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// Of a prior's voxels, up to the threshold.
constexpr float kSteps = 16384;

class PriorSink : public VolumeSink {
 public:
  PriorSink(PriorVolume& prior, VoxelMask mask) : prior_(prior), mask_(mask) {}

  CellShape piece() const override { return band_of_rows(prior_.grid); }
  Index held_bytes() const override { return prior_.grid.voxels() * Index{sizeof(std::int16_t)}; }
  void write(const Box& box, const float* voxels) override {
    std::int16_t* out = &prior_.voxels[prior_.grid.box().offset(0, box.y.begin, box.z.begin)];
    for (Index y = box.y.begin; y < box.y.end; ++y) {
      for (Index x = 0; x < box.x.end; ++x, ++voxels)
        *out++ =
            static_cast<std::int16_t>(mask_.contains(x, y) ? std::clamp(*voxels / prior_.unit, -kSteps, kSteps) : 0);
    }
  }

 private:
  PriorVolume& prior_;
  VoxelMask mask_;
};

/// 0 up to the first of the `ends`, and 1 from the second on.
float ramp(float value, std::array<float, 2> ends) {
  return std::clamp((value - ends[0]) / (ends[1] - ends[0]), 0.0F, 1.0F);
}

/// Air, the main material, and the commonest denser one. With none, the last is the second.
struct Materials {
  float main = 0, denser = 0;

  explicit Materials(std::vector<float> voxels) : main(std::max(main_level(voxels), 1.0F)) {
    constexpr float kDenser = 1.6F;
    constexpr double kLeastShare = 0.01;
    const auto filled =
        static_cast<double>(std::ranges::count_if(voxels, [&](float voxel) { return voxel > main / 2; }));
    std::erase_if(voxels, [&](float voxel) { return voxel < kDenser * main; });
    denser = static_cast<double>(voxels.size()) > kLeastShare * filled ? quantile(voxels, 0.6) : main;
  }

  /// The nearest of them. Each cut is a ramp, so that an edge keeps its place within a voxel. What is denser still
  /// keeps its own value.
  float nearest(float voxel) const {
    // Bridges make a void beside metal faint, so this cut lies above a half.
    constexpr std::array kAirToMain{0.3F, 0.8F};
    constexpr std::array kMainToDenser{0.3F, 0.7F};
    constexpr std::array kBeyond{1.3F, 1.6F};
    const float up = denser > main ? (denser - main) * ramp((voxel - main) / (denser - main), kMainToDenser) : 0;
    return main * ramp(voxel / main, kAirToMain) + up + (voxel - denser) * ramp(voxel / denser, kBeyond);
  }
};

}  // namespace

MadePrior make_prior(const PreparedScan& bridged, const FieldOfView& whole, const Grid& grid, double threshold,
                     const MetalSearch& search) {
  constexpr Index kSampled = 200'003;
  // Of the field's radius: the path through the main material below which a ratio counts less.
  constexpr double kFloorPath = 0.1;
  MadePrior made{.volume = {.grid = grid,
                            .voxels = std::vector<std::int16_t>(grid.voxels()),
                            .unit = static_cast<float>(threshold) / kSteps}};
  std::vector<std::int16_t>& voxels = made.volume.voxels;
  PriorSink sink(made.volume, field_mask(whole, grid));
  Settings smooth = search.settings;
  smooth.filter = Filter::hann;
  smooth.cutoff = 1;
  smooth.voxel_mean = false;
  quiet_fbp(bridged, grid, smooth, search.target, sink, search.assignment, search.observer);

  std::vector<float> sample;
  for (const Index i : spread_views(grid.voxels(), kSampled)) sample.push_back(voxels[i]);
  const Materials materials(std::move(sample));
  const float level = materials.main;
  made.level = level * made.volume.unit;
  made.volume.floor = static_cast<float>(kFloorPath * whole.redundancy.field_radius_mm) * made.level;
  made.sum = static_cast<double>(std::reduce(voxels.begin(), voxels.end(), Index{0})) * made.volume.unit;
  made.filled = std::ranges::count_if(voxels, [&](float voxel) { return voxel > level / 2; });
  parallel_for(grid.size[2], [&](Index z) {
    for (std::int16_t& voxel : std::span(voxels).subspan(z * grid.slice_voxels(), grid.slice_voxels()))
      voxel = static_cast<std::int16_t>(materials.nearest(voxel));
  });
  return made;
}

}  // namespace tomonest
