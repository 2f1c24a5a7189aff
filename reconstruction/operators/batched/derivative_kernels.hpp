#pragma once

#include "reconstruction/operators/batched/ray_kernels.hpp"

// The derivatives of Joseph's line integrals by the geometry. A place's group is a single member.
namespace tomonest::batched {

/// For each view and column: its source (or direction), its pixel in the middle row and its row step, in mm.
inline constexpr int kColumnNumbers = 9;
using ColumnNumbers = std::array<float, kColumnNumbers>;

/// Of the line integral through one volume, by the numbers of its column.
TOMONEST_HOST_DEVICE inline ColumnNumbers derivatives_of(const Rays& rays, const ColumnRays& column, Index row,
                                                         const float* volume) {
  // Interpolation has a kink at each voxel, and a level ray may meet one in every plane. It gets the mean of both
  // slopes.
  constexpr float kKink = 1e-3F;
  const auto value_at = [](float share, const Triple& of) {
    return fmaf(fabsf(share), (share < 0 ? of[0] : of[2]) - of[1], of[1]);
  };
  const auto slope_at = [](float share, const Triple& of) {
    return fabsf(share) < kKink ? (of[2] - of[0]) / 2 : share < 0 ? of[1] - of[0] : of[2] - of[1];
  };
  const JosephRay ray(column, rays.from_middle(row), rays.sizes);
  float sum = 0;
  std::array<float, 2> by_start{};
  std::array<float, 2> by_slope{};
  rays.follow<3>(ray, volume, [&](int plane, const auto& shares, const auto& voxels) {
    const auto in_each_row = [&](const auto& find) {
      return Triple{find(shares[0], voxels[0]), find(shares[0], voxels[1]), find(shares[0], voxels[2])};
    };
    const Triple values = in_each_row(value_at);
    sum += value_at(shares[1], values);
    const std::array changes{value_at(shares[1], in_each_row(slope_at)), slope_at(shares[1], values)};
    for (int which = 0; which < 2; ++which) {
      by_start[which] += changes[which];
      by_slope[which] = fmaf(static_cast<float>(plane) - ray.along(ray.point), changes[which], by_slope[which]);
    }
  });
  const Triple by_point =
      ray.joined(-by_start[0] * ray.slope[0] - by_start[1] * ray.slope[1], by_start[0], by_start[1]);
  const Triple by_turn =
      ray.joined(-by_slope[0] * ray.slope[0] - by_slope[1] * ray.slope[1] - sum, by_slope[0], by_slope[1]);
  const float step_mm = ray.step_mm(rays.voxel_mm);
  ColumnNumbers numbers{};
  for (int a = 0; a < 3; ++a) {
    const float voxel_mm = rays.voxel_mm[a];
    const float point = step_mm * by_point[a] / voxel_mm;
    const float direction = step_mm * (by_turn[a] * ray.inverse / voxel_mm +
                                       sum * ray.direction[a] * voxel_mm / ray.squared_mm(rays.voxel_mm));
    // In a cone, the direction is the pixel less the source.
    const float advanced = fmaf(column.advance, point, direction);
    numbers[a] = rays.is_cone ? point - advanced : advanced;
    numbers[3 + a] = rays.is_cone ? advanced : point;
    numbers[6 + a] = rays.from_middle(row) * numbers[3 + a];
  }
  return numbers;
}

/// Over columns and views: adds the gradient of the sum of `weights` times the projections of `volumes`.
struct AddGradient {
  static constexpr BlockShape kBlock{32, 4};
  Rays rays;
  Input volumes, weights;
  ColumnNumbers* gradient;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const ColumnRays column = rays.column(at.j, at.i);
    ColumnNumbers sums = gradient[at.j * rays.sizes.columns + at.i];
    for (Index member = 0; member < volumes.count; ++member) {
      for (int row = 0; row < rays.sizes.rows; ++row) {
        const float weight = weights.member(member)[rays.sizes.pixel(at.i, row, at.j)];
        if (weight == 0) continue;
        const ColumnNumbers own = derivatives_of(rays, column, row, volumes.member(member));
        for (int n = 0; n < kColumnNumbers; ++n) sums[n] = fmaf(weight, own[n], sums[n]);
      }
    }
    gradient[at.j * rays.sizes.columns + at.i] = sums;
  }
};

/// Over columns, rows and views: how the projections change as the columns' numbers do.
struct ProjectChange {
  static constexpr BlockShape kBlock{16, 16};
  Rays rays;
  Input volumes;
  const ColumnNumbers* change;
  Output views;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const ColumnNumbers own = derivatives_of(rays, rays.column(at.k, at.i), at.j, volumes.member(at.group));
    const ColumnNumbers& steps = change[Index{at.k} * rays.sizes.columns + at.i];
    float sum = 0;
    for (int n = 0; n < kColumnNumbers; ++n) sum = fmaf(own[n], steps[n], sum);
    views.member(at.group)[rays.sizes.pixel(at.i, at.j, at.k)] = sum;
  }
};

}  // namespace tomonest::batched
