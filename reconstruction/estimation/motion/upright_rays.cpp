#include "reconstruction/estimation/motion/upright_rays.hpp"

#include <algorithm>
#include <array>

namespace tomonest::motion {

Levels::Levels(const SlabShape& slab, const UprightRays& rays, int row_count) : radius(slab.radius) {
  // From one level to the next, no ray rises by more than a slice.
  const double steepest =
      std::max(std::abs(rays.slope_up(rays.first_up)), std::abs(rays.slope_up(rays.first_up + row_count - 1)));
  const double intervals = std::clamp(std::ceil(2 * radius * steepest), 1.0, std::ceil(2 * radius));
  spacing = 2 * radius / intervals;
  // One more takes what rounding puts past the last.
  all.resize(static_cast<std::size_t>(intervals) + 2);
  taps.reserve(all.size() * (slab.slices + 4));
  for (Index level = 0; level < std::ssize(all); ++level) {
    const double first = rays.first_up + depth_of(level) * rays.slope_up(rays.first_up) - slab.height + 1;
    const double step = 1 + depth_of(level) * rays.divergence;
    const auto row_at = [&](double place) {
      return static_cast<int>(std::clamp<double>(std::ceil((place - first) / step), 0, row_count));
    };
    const int first_row = row_at(0);
    const int end_row = row_at(slab.slices + 1);
    const Index before = std::ssize(taps);
    for (int row = first_row; row < end_row; ++row) {
      const double place = first + row * step;
      const int below = std::clamp(static_cast<int>(place), 0, slab.slices);
      taps.push_back({below, static_cast<float>(place - below)});
    }
    all[level] = {first_row, {before, std::ssize(taps)}};
    if (first_row >= end_row) continue;
    rows = used.empty() ? Range{first_row, end_row} : rows | Range{first_row, end_row};
    used = {used.empty() ? level : used.begin, level + 1};
  }
}

Fan fan_of(const SlabShape& slab, const UprightRays& rays, int column, const Levels& levels) {
  const double across = rays.first_across + column;
  const double slope = rays.slope_across(across);
  const double squared_length = 1 + slope * slope;
  const double half_chord =
      std::sqrt(std::max(slab.radius * slab.radius * squared_length - across * across, 0.0)) / squared_length;
  const double nearest = -across * slope / squared_length;
  const double enters = std::max(nearest - half_chord, levels.depth_of(levels.used.begin - 1));
  const double leaves = std::min(nearest + half_chord, levels.depth_of(levels.used.end));
  if (!(enters < leaves)) return {};

  const double middle = 0.5 * (slab.width - 1);
  const Vec3 origin = across * rays.across() + Vec3{middle, middle, 0};
  const Vec3 direction = slope * rays.across() + rays.along;
  const int major = std::abs(direction.x) > std::abs(direction.y) ? 0 : 1;
  const double sense = direction[major] > 0 ? 1 : -1;
  const double depth_step = 1 / std::abs(direction[major]);
  const double plane = sense * std::ceil(sense * (origin[major] + enters * direction[major]));
  const double depth = (plane - origin[major]) / direction[major];
  const std::array<Index, 2> strides{slab.slices, Index{slab.width} * slab.slices};
  return {.steps = static_cast<int>(std::floor((leaves - depth) / depth_step)) + 1,
          .start = static_cast<Index>(plane) * strides[major],
          .plane_stride = static_cast<Index>(sense) * strides[major],
          .pillar_stride = strides[1 - major],
          .place = static_cast<float>(origin[1 - major] + depth * direction[1 - major]),
          .place_step = static_cast<float>(depth_step * direction[1 - major]),
          .level = static_cast<float>((depth + slab.radius) / levels.spacing),
          .level_step = static_cast<float>(depth_step / levels.spacing),
          .weight = static_cast<float>(depth_step)};
}

}  // namespace tomonest::motion
