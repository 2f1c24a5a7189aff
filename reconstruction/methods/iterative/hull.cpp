#include "reconstruction/methods/iterative/hull.hpp"

#include <algorithm>
#include <limits>

#include "reconstruction/core/series.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"

namespace tomonest {
namespace {

/// Of the least ray through the object, which is a tenth of the longest: the most that scatter or drift may add to air,
/// the noise that a mean of neighbouring rays may keep, and what rounding leaves.
constexpr double kMostAirLevel = 0.1;
constexpr double kMostMeanNoise = 0.05;
constexpr double kRoundingShare = 1e-4;
/// Of a normal distribution, in standard deviations.
constexpr double kLowestTenth = 1.28;

VoteForAir air_rule(const Problem& problem) {
  const std::vector<float> rays = sample_views(problem);
  const double least = least_through_object(rays);
  Series low;
  std::ranges::copy_if(rays, std::back_inserter(low), [&](float ray) { return ray <= least; });
  const double noise = low.size() > 2 ? scatter(low) : 0;
  // Most low rays may cross a faint part of the sample, so the lowest tell the level.
  const double level = std::clamp(quantile(low, 0.1) + kLowestTenth * noise, 0.0, kMostAirLevel * least);
  const Index columns = problem.measured.box().x.size();
  const double rays_needed = least > 0 ? std::pow(noise / (kMostMeanNoise * least), 2) : 0;
  const double reach = std::max(std::min(std::ceil(rays_needed / 2), static_cast<double>(columns) / 16), 2.0);
  return {.columns = static_cast<int>(columns),
          .reach = static_cast<int>(reach),
          .level = static_cast<float>(level),
          .noise =
              std::max(static_cast<float>(std::max(noise, kRoundingShare * least)), std::numeric_limits<float>::min())};
}

/// What the adjoint of one view of ones gives a voxel at the grid's centre.
double weight_of_one_view(const SystemGeometry& geometry) {
  const DetectorFromVoxel& view = geometry.views[0];
  const Vec3 across = view.pixels_per_voxel(view.column);
  const Vec3 voxel = geometry.grid.voxel_mm;
  return std::sqrt(voxel.x * voxel.y) *
         norm(geometry.rows == 1 ? across : cross(across, view.pixels_per_voxel(view.row)));
}

}  // namespace

float back_project_air(const Problem& problem) {
  const VoteForAir rule = air_rule(problem);
  for (const Range group : problem.groups) {
    const Store air = problem.residual_for(group);
    problem.devices.on_views(rule, {air, problem.measured}, group);
    const auto onto = group == problem.groups.front() ? Transform::Onto::zero : Transform::Onto::volume;
    problem.transform.adjoint(air, group, problem.volume, onto, VoteForAir::kLargest);
  }
  // In a cone, a voxel on the far side gets less.
  constexpr double kShareOfView = 0.75;
  return static_cast<float>(kShareOfView * weight_of_one_view(problem.geometry.system));
}

}  // namespace tomonest
