#include "reconstruction/views/filtering/voxel_mean.hpp"

#include <cmath>

#include "reconstruction/core/series.hpp"

namespace tomonest {
namespace {

/// So that a voxel of one pixel, but for the rounding of its size, counts as one.
constexpr double kVoxelSlack = 1.01;
/// In pixels. Interpolation alone blurs about as much as the mean over a shorter shadow would.
constexpr double kLeastShadow = 1.5;

/// The width of the box that is spread as widely along `direction` as a voxel is.
double extent_along(Vec3 direction, Vec3 voxel) {
  return norm({direction.x * voxel.x, direction.y * voxel.y, direction.z * voxel.z});
}

}  // namespace

double least_voxel_columns(const Grid& grid, const Orbit& orbit) {
  const double columns = std::min(grid.voxel_mm.x, grid.voxel_mm.y) / orbit.pixel_width_mm;
  return columns > kVoxelSlack ? columns : 1;
}

std::optional<VoxelMean> VoxelMean::plan(const Scan& detector, const Grid& grid, const Orbit& orbit) {
  const double filtered = least_voxel_columns(grid, orbit);
  const auto shadow = [](double pixels, Index most) {
    return static_cast<float>(pixels < kLeastShadow ? 1 : std::min(pixels, static_cast<double>(most)));
  };
  VoxelMean mean;
  mean.columns_ = detector.columns;
  mean.rows_ = detector.rows;
  Series heights;
  bool is_needed = false;
  for (const View& view : detector.views) {
    const double across = extent_along(unit(view.column_step), grid.voxel_mm) / orbit.pixel_width_mm;
    const double down = extent_along(unit(view.row_step), grid.voxel_mm) / orbit.pixel_height_mm;
    // The variances of two means add up, and that of n pixels is (n^2 - 1) / 12.
    const double rest = std::sqrt(std::max(across * across - filtered * filtered, 0.0) + 1);
    const Shadow& own = mean.shadows_.emplace_back(Shadow{shadow(rest, detector.columns), shadow(down, detector.rows)});
    heights.push_back(own.rows);
    mean.column_reach_ = std::max(mean.column_reach_, static_cast<Index>(std::ceil(own.columns / 2)));
    is_needed = is_needed || own.columns > 1 || own.rows > 1;
  }
  mean.rows_averaged_ = median(heights);
  mean.between_rows_ = std::lround(mean.rows_averaged_) % 2 == 0;
  mean.reach_ = static_cast<Index>(quantile(heights, 1) / 2) + 2;
  return is_needed ? std::optional(std::move(mean)) : std::nullopt;
}

Scan VoxelMean::made_from(Scan detector) const {
  if (between_rows_) ++detector.rows;
  return detector;
}

}  // namespace tomonest
