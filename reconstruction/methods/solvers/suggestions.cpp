#include "reconstruction/methods/solvers/suggestions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "reconstruction/core/series.hpp"
#include "reconstruction/methods/solvers/noise.hpp"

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

}  // namespace

std::vector<float> sample_rows(const Store& store, Range layers) {
  // Each row is a copy of its own from a GPU or a file.
  constexpr Index kMostRows = 512;
  const Index width = store.box().x.size();
  const Index height = store.box().y.size();
  const Index rows = std::min({kMostRows, kSampleFloats / width, height * layers.size()});
  std::vector<float> sample(rows * width);
  for (Index i = 0; i < rows; ++i) {
    // Fibonacci's lattice covers the rectangle of rows and layers evenly.
    const auto y =
        static_cast<Index>(std::fmod(static_cast<double>(i) * std::numbers::phi, 1) * static_cast<double>(height));
    const Index z = layers.begin + i * layers.size() / rows;
    store.read({store.box().x, {y, y + 1}, {z, z + 1}}, sample.data() + i * width);
  }
  return sample;
}

float suggest_trusted(const Store& measured) {
  std::vector<float> rays = sample_rows(measured, measured.box().z);
  const float least = least_through_object(rays);
  std::erase_if(rays, [&](float ray) { return !(ray > least); });
  return quantile(rays, 0.5);
}

RayNoise noise_in(const Problem& problem) {
  const Box& views = problem.measured.box();
  return noise_of(sample_rows(problem.measured, views.z), views.x.size(), views.y.size(), problem.trusted);
}

Penalty suggest_penalty(const Problem& problem) {
  const SystemGeometry& geometry = problem.geometry.system;
  const double delta = kEdgeShare * level_of(sample_rows(problem.volume, problem.wanted_slices));
  if (!(delta > 0)) return {};
  const RayNoise noise = noise_in(problem);
  // At an edge the penalty pulls on a voxel with beta delta, and the noise with about sigma sqrt(diagonal).
  const double balance = geometry.grid.size[2] == 1 ? 1 : 2;
  const double pull = noise.sigma * std::sqrt(noise.mean_weight * diagonal_of(geometry));
  return {.beta = problem.settings.strength * balance * pull / delta, .delta = delta, .sigma = noise.sigma};
}

}  // namespace tomonest
