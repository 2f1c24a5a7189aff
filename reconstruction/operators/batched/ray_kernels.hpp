#pragma once

#include "reconstruction/operators/batched/view_map.hpp"
#include "reconstruction/views/filtering/rebinning.hpp"

// Joseph's model in a volume, for a detector whose columns may each stand anywhere: a curved one. The derivatives by
// the geometry come from the same rays.
namespace tomonest::batched {

/// The rays of one detector column, in voxels from the grid's centre. Rows count from the middle one.
struct ColumnRays {
  Triple point{}, point_per_row{}, direction{}, direction_per_row{};
  /// The point lies so many directions past the source, or in parallel beam past the pixel. It is near the grid.
  float advance = 0;
};

/// It steps from plane to plane of `axis`. The two axes across it come in rising order.
struct JosephRay {
  int axis = 0;
  Triple point{}, direction{};
  std::array<float, 2> start{}, slope{};

  TOMONEST_HOST_DEVICE JosephRay(const ColumnRays& column, float row, const Sizes& sizes) {
    for (int a = 0; a < 3; ++a) {
      point[a] = fmaf(row, column.point_per_row[a], column.point[a]) + sizes.middle(a);
      direction[a] = fmaf(row, column.direction_per_row[a], column.direction[a]);
    }
    if (fabsf(direction[1]) > fabsf(direction[0])) axis = 1;
    if (fabsf(direction[2]) > fabsf(along(direction))) axis = 2;
    for (int which = 0; which < 2; ++which) {
      slope[which] = across(direction, which) / along(direction);
      start[which] = fmaf(-along(point), slope[which], across(point, which));
    }
  }

  // Indices that are constants keep the arrays in a GPU's registers.
  template <class T>
  TOMONEST_HOST_DEVICE T along(const std::array<T, 3>& of) const {
    return axis == 0 ? of[0] : axis == 1 ? of[1] : of[2];
  }
  template <class T>
  TOMONEST_HOST_DEVICE T across(const std::array<T, 3>& of, int which) const {
    return which == 0 ? (axis == 0 ? of[1] : of[0]) : (axis == 2 ? of[1] : of[2]);
  }
  TOMONEST_HOST_DEVICE Triple joined(float along, float first, float second) const {
    return {axis == 0 ? along : first, axis == 0 ? first : axis == 1 ? along : second, axis == 2 ? along : second};
  }

  TOMONEST_HOST_DEVICE float crossing(int which, float plane) const { return fmaf(plane, slope[which], start[which]); }

  TOMONEST_HOST_DEVICE float squared_mm(const Triple& voxel_mm) const {
    float sum = 0;
    for (int a = 0; a < 3; ++a) sum = fmaf(direction[a] * voxel_mm[a], direction[a] * voxel_mm[a], sum);
    return sum;
  }
  TOMONEST_HOST_DEVICE float step_mm(const Triple& voxel_mm) const {
    return sqrtf(squared_mm(voxel_mm)) / fabsf(along(direction));
  }
};

struct Rays {
  /// For each view and column.
  const ColumnRays* table = nullptr;
  Sizes sizes;
  Triple voxel_mm{};
  bool is_cone = true;

  TOMONEST_HOST_DEVICE const ColumnRays& column(Index view, int number) const {
    return table[view * sizes.columns + number];
  }
  constexpr float from_middle(Index row) const {
    return static_cast<float>(row) - 0.5F * static_cast<float>(sizes.rows - 1);
  }

  /// Calls use(plane, element, distances) for each voxel within `reach` of a crossing, along both axes across.
  template <class Use>
  TOMONEST_HOST_DEVICE void follow(const JosephRay& ray, float reach, const Use& use) const {
    const std::array<Index, 3> steps{1, sizes.voxel(0, 1, 0), sizes.voxel(0, 0, 1)};
    for (int plane = 0; plane < ray.along(sizes.grid); ++plane) {
      const std::array place{ray.crossing(0, static_cast<float>(plane)), ray.crossing(1, static_cast<float>(plane))};
      const Span near = span_between(place[0] - reach, place[0] + reach, ray.across(sizes.grid, 0));
      const Span far = span_between(place[1] - reach, place[1] + reach, ray.across(sizes.grid, 1));
      for (int j = far.first; j <= far.last; ++j) {
        for (int i = near.first; i <= near.last; ++i) {
          use(plane, plane * ray.along(steps) + i * ray.across(steps, 0) + j * ray.across(steps, 1),
              std::array{place[0] - static_cast<float>(i), place[1] - static_cast<float>(j)});
        }
      }
    }
  }
};

/// Over columns, rows and views.
struct ProjectRays {
  static constexpr BlockShape kBlock{16, 16};
  Rays rays;
  Input volumes;
  Output views;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const JosephRay ray(rays.column(at.k, at.i), rays.from_middle(at.j), rays.sizes);
    Members sums;
    rays.follow(ray, 1, [&](int /*plane*/, Index element, std::array<float, 2> distances) {
      sums.add(tent(distances[0]) * tent(distances[1]), volumes.load(at.group, element));
    });
    views.store(at.group, rays.sizes.pixel(at.i, at.j, at.k), sums, ray.step_mm(rays.voxel_mm));
  }
};

/// Over voxels: the transpose, for a curved detector.
struct GatherCurvedRays {
  static constexpr BlockShape kBlock{16, 16};
  Rays rays;
  const ViewMap* maps;
  const RebinnedView* bends;
  Input views;
  Output volumes;

  /// The columns and the rows of the rays that cross a cube of two voxels' side.
  TOMONEST_HOST_DEVICE std::array<Span, 2> pixels_near(int view, const Triple& voxel) const {
    const ViewMap& map = maps[view];
    const auto reach_of = [](const OverVoxels& of) {
      const Triple sizes{fabsf(of.slope[0]), fabsf(of.slope[1]), fabsf(of.slope[2])};
      // A ray samples in one plane, so two of the three axes count.
      return sizes[0] + sizes[1] + sizes[2] - std::min(sizes[0], std::min(sizes[1], sizes[2]));
    };
    const float depth = map.depth.at(voxel);
    const float per_nearest = 1 / std::max(depth - reach_of(map.depth), 1e-9F);
    const float column = map.column.at(voxel) / depth;
    const float row = map.row.at(voxel) / depth;
    const float wide = reach_of(map.column.less(column, map.depth)) * per_nearest;
    const float tall = reach_of(map.row.less(row, map.depth)) * per_nearest;
    // The cylinder's rows are drawn toward the foot's, and the least so in the foot's column.
    const RebinnedView& bend = bends[view];
    float low = INFINITY;
    float high = -INFINITY;
    std::array<float, 3> bent{};
    const Triple flat{column - wide, column + wide, std::min(std::max(bend.foot_column, column - wide), column + wide)};
    for (int i = 0; i < 3; ++i) {
      const std::array<float, 2> place = bend.place_of(flat[i], bend.foot_row + 1);
      const float shrink = place[1] - bend.foot_row;
      bent[i] = place[0];
      low = std::min(low, shrink * (row - tall - bend.foot_row));
      high = std::max(high, shrink * (row + tall - bend.foot_row));
    }
    const Span columns = span_between(bent[0], bent[1], rays.sizes.columns);
    constexpr float kRounding = 0.1F;  // of `shrink`, times the rows
    return {columns, span_between(bend.foot_row + low - kRounding, bend.foot_row + high + kRounding, rays.sizes.rows)};
  }

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const Sizes& sizes = rays.sizes;
    const Triple voxel{static_cast<float>(at.i), static_cast<float>(at.j), static_cast<float>(at.k)};
    Members sums;
    for (int view = 0; view < sizes.views; ++view) {
      const auto [columns, rows] = pixels_near(view, sizes.from_center(at.i, at.j, at.k));
      for (int column = columns.first; column <= columns.last; ++column) {
        const ColumnRays own = rays.column(view, column);
        for (int row = rows.first; row <= rows.last; ++row) {
          const JosephRay ray(own, rays.from_middle(row), sizes);
          const auto share = [&](int which) {
            return tent(ray.crossing(which, ray.along(voxel)) - ray.across(voxel, which));
          };
          if (const float weight = share(0) * share(1); weight > 0)
            sums.add(weight * ray.step_mm(rays.voxel_mm), views.load(at.group, sizes.pixel(column, row, view)));
        }
      }
    }
    volumes.store(at.group, sizes.voxel(at.i, at.j, at.k), sums);
  }
};

/// For each view and column: its source (or direction), its pixel in the middle row and its row step, in mm.
inline constexpr int kColumnNumbers = 9;
using ColumnNumbers = std::array<float, kColumnNumbers>;

/// Of the line integral through one volume, by the numbers of its column.
TOMONEST_HOST_DEVICE inline ColumnNumbers derivatives_of(const Rays& rays, const ColumnRays& column, Index row,
                                                         const float* volume) {
  // The tent has a kink at each voxel, and a level ray may meet one in every plane. It gets the mean of both slopes.
  constexpr float kKink = 1e-3F;
  const auto slope_at = [](float distance) {
    const float size = fabsf(distance);
    return copysignf(size < kKink || size > 1 + kKink ? 0.0F : size > 1 - kKink ? 0.5F : 1.0F, -distance);
  };
  const JosephRay ray(column, rays.from_middle(row), rays.sizes);
  float sum = 0;
  std::array<float, 2> by_start{};
  std::array<float, 2> by_slope{};
  rays.follow(ray, 1 + kKink, [&](int plane, Index element, std::array<float, 2> distances) {
    const float value = volume[element];
    sum = fmaf(tent(distances[0]) * tent(distances[1]), value, sum);
    for (int which = 0; which < 2; ++which) {
      const float change = slope_at(distances[which]) * tent(distances[1 - which]) * value;
      by_start[which] += change;
      by_slope[which] = fmaf(static_cast<float>(plane) - ray.along(ray.point), change, by_slope[which]);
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
    const float direction = step_mm * (by_turn[a] / ray.along(ray.direction) / voxel_mm +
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
        const float weight = weights.first[member * weights.floats + rays.sizes.pixel(at.i, row, at.j)];
        if (weight == 0) continue;
        const ColumnNumbers own = derivatives_of(rays, column, row, volumes.first + member * volumes.floats);
        for (int n = 0; n < kColumnNumbers; ++n) sums[n] = fmaf(weight, own[n], sums[n]);
      }
    }
    gradient[at.j * rays.sizes.columns + at.i] = sums;
  }
};

/// Over columns, rows, views and single members: how the projections change as the columns' numbers do.
struct ProjectChange {
  static constexpr BlockShape kBlock{16, 16};
  Rays rays;
  Input volumes;
  const ColumnNumbers* change;
  Output views;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const ColumnNumbers own =
        derivatives_of(rays, rays.column(at.k, at.i), at.j, volumes.first + at.group * volumes.floats);
    const ColumnNumbers& steps = change[Index{at.k} * rays.sizes.columns + at.i];
    float sum = 0;
    for (int n = 0; n < kColumnNumbers; ++n) sum = fmaf(own[n], steps[n], sum);
    views.first[at.group * views.floats + rays.sizes.pixel(at.i, at.j, at.k)] = sum;
  }
};

}  // namespace tomonest::batched
