#pragma once

#include "reconstruction/operators/batched/plane_copies.hpp"
#include "reconstruction/operators/batched/view_map.hpp"
#include "reconstruction/views/filtering/rebinning.hpp"

// Joseph's projector and its transpose in a plane. Both read each ray from one table, so they have the same weights.
// Each thread takes `kGroups` groups.
namespace tomonest::batched {

/// Over columns and views.
template <int kGroups>
struct ProjectLines {
  /// Eight threads load at once. Four columns of two views meet few enough voxels to fit the cache's banks.
  static constexpr BlockShape kBlock{4, 32};
  Lines lines;
  const PlaneRay* rays;
  int columns;
  Output sinograms;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const Index pixel = at.j * columns + at.i;
    const PlaneRay ray = rays[pixel];
    const int pitch = lines.pitch(ray.steps_along_y());
    int line = ray.first;
    int end = ray.end;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    // A warp goes from line to line together, so that its loads lie side by side.
    line = __reduce_min_sync(__activemask(), ray.first < ray.end ? line : int{kMaxSide});
    end = __reduce_max_sync(__activemask(), end);
#endif
    const Members* voxels = lines.line(at.group * kGroups, ray.steps_along_y(), 0);
    std::array<Members, kGroups> sums{};
    for (; line < end; ++line) {
      if (line < ray.first || line >= ray.end) continue;
      const float crossing = ray.crossing(static_cast<float>(line));
      const float before = floorf(crossing);
      const float share = crossing - before;
      const Members* pair = voxels + (line * pitch + static_cast<int>(before));
      for (int g = 0; g < kGroups; ++g) {
        sums[g].add(1 - share, pair[g * lines.group_size()]);
        sums[g].add(share, pair[g * lines.group_size() + 1]);
      }
    }
    for (int g = 0; g < kGroups; ++g) sinograms.store(at.group * kGroups + g, pixel, sums[g], fabsf(ray.step_mm));
  }
};

/// Over patches of 2 x 2 voxels, which share most of their rays.
template <int kGroups>
struct GatherRays {
  static constexpr BlockShape kBlock{32, 8};
  const Members* sinograms;
  const PlaneRay* rays;
  const ViewMap* maps;
  /// Null for a flat detector.
  const RebinnedView* bends;
  Sizes sizes;
  Output images;

  /// The rays that pass within one voxel of the patch, along x or y.
  TOMONEST_HOST_DEVICE Span columns_near(int view, float x, float y) const {
    const OverVoxels column = maps[view].column;
    const OverVoxels depth = maps[view].depth;
    const auto at_patch = [&](const OverVoxels& of) {
      return fmaf(of.slope[0], x, fmaf(of.slope[1], y, of.at_center));
    };
    const auto reach_of = [](float along_x, float along_y) {
      return fmaf(0.5F, fabsf(along_x) + fabsf(along_y), std::max(fabsf(along_x), fabsf(along_y)));
    };
    const float centre = at_patch(column) * reciprocal(at_patch(depth));
    const OverVoxels beside = column.less(centre, depth);
    const float nearest = std::max(at_patch(depth) - reach_of(depth.slope[0], depth.slope[1]), 1e-9F);
    const float reach = reach_of(beside.slope[0], beside.slope[1]) * reciprocal(nearest);
    if (bends == nullptr) return span_between(centre - reach, centre + reach, sizes.columns);
    return span_between(bends[view].place_of(centre - reach, 0)[0], bends[view].place_of(centre + reach, 0)[0],
                        sizes.columns);
  }

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const auto x = static_cast<float>(2 * at.i);
    const auto y = static_cast<float>(2 * at.j);
    const Members* first_group = sinograms + at.group * kGroups * sizes.pixels();
    std::array<std::array<Members, 4>, kGroups> sums{};
    for (int view = 0; view < sizes.views; ++view) {
      const Span near = columns_near(view, x + 0.5F - sizes.middle(0), y + 0.5F - sizes.middle(1));
      const PlaneRay* ray_at = rays + Index{view} * sizes.columns + near.first;
      const Members* pixel = first_group + Index{view} * sizes.columns + near.first;
      for (int column = near.first; column <= near.last; ++column, ++ray_at, ++pixel) {
        const PlaneRay ray = *ray_at;
        const float line = ray.steps_along_y() ? y : x;
        const float voxel = ray.steps_along_y() ? x : y;
        const float here = ray.crossing(line) - voxel;
        const float next = ray.crossing(line + 1) - voxel;
        const std::array weights{tent(here), tent(ray.steps_along_y() ? here - 1 : next),
                                 tent(ray.steps_along_y() ? next : here - 1), tent(next - 1)};
        for (int g = 0; g < kGroups; ++g) {
          const Members values = pixel[g * sizes.pixels()];
          for (int corner = 0; corner < 4; ++corner) sums[g][corner].add(weights[corner], values);
        }
      }
    }
    for (int corner = 0; corner < 4; ++corner) {
      const int i = 2 * at.i + corner % 2;
      const Index j = 2 * at.j + corner / 2;
      if (i >= sizes.grid[0] || j >= sizes.grid[1]) continue;
      for (int g = 0; g < kGroups; ++g) images.store(at.group * kGroups + g, sizes.voxel(i, j, 0), sums[g][corner]);
    }
  }
};

}  // namespace tomonest::batched
