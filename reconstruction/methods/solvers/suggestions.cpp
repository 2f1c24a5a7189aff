#include "reconstruction/methods/solvers/suggestions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "reconstruction/core/series.hpp"
#include "reconstruction/methods/solvers/noise.hpp"
#include "reconstruction/operators/elementwise.hpp"

namespace tomonest {
namespace {

/// Of the object's level: the smallest difference that counts as an edge.
constexpr double kEdgeShare = 0.02;
/// The mean square of a tent, summed over the rays of one view. A voxel has a tent across, and in 3D one along z.
constexpr double kTentSquares = 2.0 / 3;

/// The 90th percentile of the voxels that are not zero. Around a small object most of those are noise, and then the
/// size above which half of their sum lies is larger.
double level_of(std::vector<float> voxels) {
  for (float& voxel : voxels) voxel = std::abs(voxel);
  std::erase(voxels, 0.0F);
  if (voxels.empty()) return 0;
  const double common = quantile(voxels, 0.9);
  std::sort(voxels.begin(), voxels.end());
  double left = std::accumulate(voxels.begin(), voxels.end(), 0.0) / 2;
  for (const float voxel : voxels) {
    left -= voxel;
    if (left <= 0) return std::max<double>(common, voxel);
  }
  return common;
}

/// The diagonal entry of A' A at the grid's centre.
double diagonal_of(const SystemGeometry& geometry) {
  const Vec3 voxel = geometry.grid.voxel_mm;
  double sum = 0;
  for (const DetectorFromVoxel& view : geometry.views) {
    const Vec3 across = view.pixels_per_voxel(view.column);
    sum += kTentSquares * (geometry.grid.size[2] == 1
                               ? norm(across)
                               : kTentSquares * norm(cross(across, view.pixels_per_voxel(view.row))));
  }
  return sum * voxel.x * voxel.y;
}

/// Each row is a copy of its own from a GPU or a file.
constexpr Index kMostRows = 512;

std::vector<float> sample_rows(DeviceGroup& devices, const Store& store, StoreKind kind, Range layers,
                               Index most_floats = kSampleFloats, Index at_once = 1) {
  const Index height = store.box().y.size() - at_once + 1;
  const Index count = std::min({kMostRows, most_floats / (at_once * store.box().x.size()), height * layers.size()});
  std::vector<Box> sample;
  for (Index i = 0; i < count; ++i) {
    // Fibonacci's lattice covers the rectangle of rows and layers evenly.
    const auto y =
        static_cast<Index>(std::fmod(static_cast<double>(i) * std::numbers::phi, 1) * static_cast<double>(height));
    const Index z = layers.begin + i * layers.size() / count;
    sample.push_back({store.box().x, {y, y + at_once}, {z, z + 1}});
  }
  return devices.gather_rows(store, kind, sample);
}

std::vector<float> sample_volume(const Problem& problem) {
  return sample_rows(problem.devices, problem.volume, StoreKind::volume, problem.wanted_slices);
}

/// At an edge the penalty pulls on a voxel so many times as hard as the noise.
double balance_of(const Grid& grid) { return grid.size[2] == 1 ? 1 : 2; }

}  // namespace

std::vector<float> sample_views(const Problem& problem) {
  return sample_rows(problem.devices, problem.measured, StoreKind::views, problem.measured.box().z);
}

std::vector<float> sample_bundles(const Problem& problem) {
  const Grid& grid = problem.geometry.grid();
  return sample_rows(problem.devices, problem.volume, StoreKind::volume, problem.wanted_slices, bundle_floats(grid),
                     std::min(kBundleRows, grid.size[1]));
}

Index bundle_floats(const Grid& grid) { return std::max(kSampleFloats, kMostRows / 2 * kBundleRows * grid.size[0]); }

double excess_pull(const Problem& problem, double delta, double share) {
  // So many runs of slices are sampled.
  constexpr Index kMostRuns = 8;
  constexpr Index kRunSlices = 4;
  constexpr double kObjectShare = 0.1;
  // The mean square of a unit square's projection, over the directions, is 0.946.
  constexpr double kBlockSquares = 0.946 * MeasurePull::kSide * MeasurePull::kSide * MeasurePull::kSide / kTentSquares;
  const Grid& grid = problem.geometry.grid();
  const Range wanted = problem.wanted_slices;
  const Index count = std::min(kMostRuns, ceil_div(wanted.size(), kRunSlices));
  problem.devices.refresh(problem.volume, StoreKind::volume, grid.box().z);
  const auto sum = [&](bool counts) {
    const MeasurePull measure{
        .size = {static_cast<int>(grid.size[0]), static_cast<int>(grid.size[1]), static_cast<int>(grid.size[2])},
        .delta = static_cast<float>(delta),
        .least_mean = static_cast<float>(kObjectShare * delta / kEdgeShare),
        .counts = counts};
    const auto on_slices = [&](DeviceGroup::Worker& worker) {
      const Box own = problem.devices.plan().shares.of(grid.box(), StoreKind::volume, worker.place);
      for (Index i = 0; i < count; ++i) {
        const Range part = share_of(wanted, i, count);
        const Index first = part.begin + (part.size() - kRunSlices) / 2;
        apply_to(worker.staging, measure, {problem.volume}, own.y, own.z & part & Range{first, first + kRunSlices});
      }
    };
    return problem.devices.add_up(on_slices).sum.value();
  };
  const double blocks = sum(true);
  return blocks > 0 ? std::pow(share * balance_of(grid), 2) * sum(false) / blocks / kBlockSquares : 0;
}

float suggest_trusted(const Problem& problem) {
  std::vector<float> rays = sample_views(problem);
  const float least = least_through_object(rays);
  std::erase_if(rays, [&](float ray) { return !(ray > least); });
  return quantile(rays, 0.5);
}

RayNoise noise_in(const Problem& problem) {
  const Box& views = problem.measured.box();
  const std::vector<float> rays = sample_views(problem);
  std::vector<float> weights = problem.weights.box().empty()
                                   ? std::vector<float>(rays.size(), 1)
                                   : sample_rows(problem.devices, problem.weights, StoreKind::views, views.z);
  for (std::size_t i = 0; i < rays.size(); ++i)
    weights[i] = std::max(weights[i], 0.0F) * weight_of(rays[i], problem.trusted);
  return noise_of(rays, weights, views.x.size(), views.y.size());
}

Penalty suggest_penalty(const Problem& problem) {
  const SystemGeometry& geometry = problem.geometry.system;
  const double delta = problem.edge ? *problem.edge : kEdgeShare * level_of(sample_volume(problem));
  if (!(delta > 0)) return {};
  const RayNoise noise = noise_in(problem);
  // At an edge the penalty pulls on a voxel with beta delta, and the noise with about sigma sqrt(diagonal).
  const double pull = noise.sigma * std::sqrt(noise.mean_weight * diagonal_of(geometry));
  return {.beta = problem.settings.strength * balance_of(geometry.grid) * pull / delta,
          .delta = delta,
          .sigma = noise.sigma};
}

}  // namespace tomonest
