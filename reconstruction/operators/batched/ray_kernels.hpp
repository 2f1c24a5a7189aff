#pragma once

#include "reconstruction/operators/batched/view_map.hpp"
#include "reconstruction/views/filtering/rebinning.hpp"

// Joseph's model in a volume, for a detector whose columns may each stand anywhere, as those of a curved one do.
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
  /// The reciprocal of its direction along its axis.
  float inverse = 0;
  std::array<float, 2> start{}, slope{};

  TOMONEST_HOST_DEVICE JosephRay(const ColumnRays& column, float row, const Sizes& sizes) {
    for (int a = 0; a < 3; ++a) {
      point[a] = fmaf(row, column.point_per_row[a], column.point[a]) + sizes.middle(a);
      direction[a] = fmaf(row, column.direction_per_row[a], column.direction[a]);
    }
    if (fabsf(direction[1]) > fabsf(direction[0])) axis = 1;
    if (fabsf(direction[2]) > fabsf(along(direction))) axis = 2;
    inverse = reciprocal(along(direction));
    for (int which = 0; which < 2; ++which) {
      slope[which] = across(direction, which) * inverse;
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
    return sqrtf(squared_mm(voxel_mm)) * fabsf(inverse);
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

  /// Those in which the ray may be within two voxels of the grid.
  TOMONEST_HOST_DEVICE Span planes_of(const JosephRay& ray) const {
    float low = -INFINITY;
    float high = INFINITY;
    for (int which = 0; which < 2; ++which) {
      const float per_voxel = reciprocal(copysignf(std::max(fabsf(ray.slope[which]), 1e-20F), ray.slope[which]));
      const float before = (-2 - ray.start[which]) * per_voxel;
      const float after = (static_cast<float>(ray.across(sizes.grid, which) + 1) - ray.start[which]) * per_voxel;
      low = std::max(low, std::min(before, after));
      high = std::min(high, std::max(before, after));
    }
    return span_between(low, high, ray.along(sizes.grid));
  }

  /// Calls use(plane, shares, voxels) for each plane. The voxels are `kSide` x `kSide` around the crossing, and zero
  /// outside the grid. It lies `shares` of a voxel past the first of them along the two axes across, for a side of 2,
  /// or past the middle one for a side of 3.
  template <int kSide, class Use>
  TOMONEST_HOST_DEVICE void follow(const JosephRay& ray, const float* volume, const Use& use) const {
    const std::array<Index, 3> steps{1, sizes.voxel(0, 1, 0), sizes.voxel(0, 0, 1)};
    const std::array counts{ray.across(sizes.grid, 0), ray.across(sizes.grid, 1)};
    const Span planes = planes_of(ray);
    for (int plane = planes.first; plane <= planes.last; ++plane) {
      std::array<float, 2> shares{};
      std::array<int, 2> first{};
      for (int which = 0; which < 2; ++which) {
        const float crossing = ray.crossing(which, static_cast<float>(plane));
        const float whole = floorf(kSide == 2 ? crossing : crossing + 0.5F);
        shares[which] = crossing - whole;
        first[which] = static_cast<int>(whole) - (kSide - 2);
      }
      const Index corner = plane * ray.along(steps) + first[0] * ray.across(steps, 0) + first[1] * ray.across(steps, 1);
      std::array<std::array<float, kSide>, kSide> voxels{};
      for (int j = 0; j < kSide; ++j) {
        for (int i = 0; i < kSide; ++i) {
          if (is_among(first[0] + i, counts[0]) && is_among(first[1] + j, counts[1]))
            voxels[j][i] = volume[corner + i * ray.across(steps, 0) + j * ray.across(steps, 1)];
        }
      }
      use(plane, shares, voxels);
    }
  }
};

// In these kernels, a place's group is a single member.

/// Over columns, rows and views.
struct ProjectRays {
  static constexpr BlockShape kBlock{16, 16};
  Rays rays;
  Input volumes;
  Output views;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const JosephRay ray(rays.column(at.k, at.i), rays.from_middle(at.j), rays.sizes);
    float sum = 0;
    rays.follow<2>(ray, volumes.member(at.group), [&](int /*plane*/, const auto& shares, const auto& voxels) {
      const auto between = [](float share, float from, float to) { return fmaf(share, to - from, from); };
      sum += between(shares[1], between(shares[0], voxels[0][0], voxels[0][1]),
                     between(shares[0], voxels[1][0], voxels[1][1]));
    });
    views.member(at.group)[rays.sizes.pixel(at.i, at.j, at.k)] = sum * ray.step_mm(rays.voxel_mm);
  }
};

/// Over runs of voxels along z, which share their rays: the transpose, for a curved detector.
struct GatherCurvedRays {
  static constexpr int kSlices = 16;
  static constexpr BlockShape kBlock{16, 16};
  Rays rays;
  const ViewMap* maps;
  const RebinnedView* bends;
  Input views;
  Output volumes;

  /// The columns and the rows of the rays that pass within one voxel of a run with this middle.
  TOMONEST_HOST_DEVICE std::array<Span, 2> pixels_near(int view, const Triple& voxel) const {
    const ViewMap& map = maps[view];
    const auto reach_of = [](const OverVoxels& of) {
      const Triple sizes{fabsf(of.slope[0]), fabsf(of.slope[1]), fabsf(of.slope[2])};
      // A ray samples in one plane, so two of the three axes count.
      return sizes[0] + sizes[1] + sizes[2] * (kSlices + 1) / 2 - std::min(sizes[0], std::min(sizes[1], sizes[2]));
    };
    const float depth = std::max(map.depth.at(voxel), 1e-9F);
    const float per_nearest = reciprocal(std::max(depth - reach_of(map.depth), 1e-9F));
    const float column = map.column.at(voxel) * reciprocal(depth);
    const float row = map.row.at(voxel) * reciprocal(depth);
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

  /// `lowest` is the run's first voxel.
  TOMONEST_HOST_DEVICE void add_ray(const JosephRay& ray, const float& pixel, const Triple& lowest,
                                    std::array<float, kSlices>& sums) const {
    const auto share = [&](int which, float plane, float voxel) { return tent(ray.crossing(which, plane) - voxel); };
    if (ray.axis == 2) {
      const float value = pixel * ray.step_mm(rays.voxel_mm);
      for (int k = 0; k < kSlices; ++k) {
        const float plane = lowest[2] + static_cast<float>(k);
        sums[k] = fmaf(share(0, plane, lowest[0]) * share(1, plane, lowest[1]), value, sums[k]);
      }
    } else if (const float across = share(0, ray.along(lowest), ray.across(lowest, 0)); across > 0) {
      const float value = across * pixel * ray.step_mm(rays.voxel_mm);
      const float height = ray.crossing(1, ray.along(lowest)) - lowest[2];
      for (int k = 0; k < kSlices; ++k) sums[k] = fmaf(tent(height - static_cast<float>(k)), value, sums[k]);
    }
  }

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const Sizes& sizes = rays.sizes;
    const int first = at.k * kSlices;
    const Triple lowest{static_cast<float>(at.i), static_cast<float>(at.j), static_cast<float>(first)};
    Triple middle = sizes.from_center(at.i, static_cast<int>(at.j), first);
    middle[2] += 0.5F * (kSlices - 1);
    std::array<float, kSlices> sums{};
    for (int view = 0; view < sizes.views; ++view) {
      const auto [columns, rows] = pixels_near(view, middle);
      for (int column = columns.first; column <= columns.last; ++column) {
        const ColumnRays own = rays.column(view, column);
        const float* pixels = views.member(at.group) + sizes.pixel(column, 0, view);
        for (int row = rows.first; row <= rows.last; ++row)
          add_ray(JosephRay(own, rays.from_middle(row), sizes), pixels[Index{row} * sizes.columns], lowest, sums);
      }
    }
    for (int k = 0; k < kSlices; ++k) {
      if (first + k < sizes.grid[2]) volumes.member(at.group)[sizes.voxel(at.i, at.j, first + k)] = sums[k];
    }
  }
};

}  // namespace tomonest::batched
