#pragma once

#include "reconstruction/operators/batched/plane_copies.hpp"
#include "reconstruction/operators/batched/view_map.hpp"

// FBP's back-projection, in which each voxel interpolates between the four pixels around its image, and its transpose.
namespace tomonest::batched {

/// SystemGeometry on a device.
struct Samples {
  const ViewMap* maps = nullptr;
  /// For each row of voxels: those within the mask.
  const Span* kept = nullptr;
  Sizes sizes;
  bool distance_weighted = false;
  HelixWeights helix;
  /// Null unless the scan is a helix. There is a column for each voxel of a slice.
  const HelixView* helix_views = nullptr;
  const HelixColumn* helix_columns = nullptr;

  TOMONEST_HOST_DEVICE bool keeps(int x, int y, int z) const {
    const Span row = kept[Index{z} * sizes.grid[1] + y];
    if (x < row.first || x > row.last) return false;
    return helix_views == nullptr ||
           helix.keeps(helix_columns[sizes.voxel(x, y, 0)], static_cast<float>(z) - sizes.middle(2));
  }

  struct Image {
    float column, row, per_depth;
  };
  TOMONEST_HOST_DEVICE Image image_of(const ViewMap& map, int x, int y, int z) const {
    const Triple voxel = sizes.from_center(x, y, z);
    const float per_depth = reciprocal(map.depth.at(voxel));
    return {fmaf(map.column.at(voxel), per_depth, 0), fmaf(map.row.at(voxel), per_depth, 0), per_depth};
  }

  /// That of a view in a voxel, over the view's own.
  TOMONEST_HOST_DEVICE float weight_of(int view, float per_depth, int x, int y, int z) const {
    const float weight = distance_weighted ? per_depth : 1;
    if (helix_views == nullptr) return distance_weighted ? weight * per_depth : weight;
    const int past_knot = z % helix.stride;
    float share = 0;
    helix.weigh_slices<2>(helix_columns[sizes.voxel(x, y, 0)], helix_views[view],
                          static_cast<float>(z - past_knot) - sizes.middle(2), helix.stride, [&](const auto& knots) {
                            const float part = static_cast<float>(past_knot) / static_cast<float>(helix.stride);
                            share = fmaf(part, knots[1] - knots[0], knots[0]);
                          });
    return weight * share;
  }
};

/// What the kernels read of a volume or of its views: one member, where the caller has it.
struct OneMember {
  static constexpr int kCount = 1;
  Input batch;

  TOMONEST_HOST_DEVICE Group<kCount> pixel(Index group, Index element) const {
    return batch.load<kCount>(group, element);
  }
  TOMONEST_HOST_DEVICE Group<kCount> voxel(Index group, int /*axis*/, std::array<int, 3> at, const Sizes& sizes) const {
    return batch.load<kCount>(group, sizes.voxel(at[0], at[1], at[2]));
  }
};

/// The same of a plane: two groups of members, from a copy.
struct EightMembers {
  static constexpr int kCount = 2 * Members::kCount;
  Members* copy;
  Index group_size;

  TOMONEST_HOST_DEVICE Group<kCount> pixel(Index group, Index element) const {
    Group<kCount> both;
    for (int half = 0; half < 2; ++half) {
      const Members values = copy[(2 * group + half) * group_size + element];
      for (int m = 0; m < Members::kCount; ++m) both.of[half * Members::kCount + m] = values.of[m];
    }
    return both;
  }
  /// For a ray that steps along `axis`.
  TOMONEST_HOST_DEVICE Group<kCount> voxel(Index group, int axis, std::array<int, 3> at, const Sizes& sizes) const {
    const Lines lines{copy, sizes.grid[0], sizes.grid[1]};
    return pixel(group, (axis == 0 ? lines.line(0, false, at[0]) + at[1] : lines.line(0, true, at[1]) + at[0]) - copy);
  }
};

/// Over voxels.
template <class Reader>
struct SampleViews {
  static constexpr BlockShape kBlock{16, 16};
  Samples samples;
  Reader views;
  Output volumes;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const Sizes& sizes = samples.sizes;
    const auto y = static_cast<int>(at.j);
    Group<Reader::kCount> sums;
    const int count = samples.keeps(at.i, y, at.k) ? sizes.views : 0;
    for (int view = 0; view < count; ++view) {
      const ViewMap& map = samples.maps[view];
      const auto [u, v, per_depth] = samples.image_of(map, at.i, y, at.k);
      if (!(u > -1 && u < static_cast<float>(sizes.columns) && v > -1 && v < static_cast<float>(sizes.rows))) continue;
      const float weight = map.weight * samples.weight_of(view, per_depth, at.i, y, at.k);
      const float left = floorf(u);
      const float top = floorf(v);
      const auto column = static_cast<int>(left);
      const auto row = static_cast<int>(top);
      const Index corner = sizes.pixel(column, row, view);
      for (int j = 0; j < 2; ++j) {
        const float of_row = weight * (j == 0 ? 1 - (v - top) : v - top);
        for (int i = 0; i < 2; ++i) {
          if (!is_among(row + j, sizes.rows) || !is_among(column + i, sizes.columns)) continue;
          sums.add(of_row * (i == 0 ? 1 - (u - left) : u - left),
                   views.pixel(at.group, corner + Index{j} * sizes.columns + i));
        }
      }
    }
    volumes.store(at.group, sizes.voxel(at.i, y, at.k), sums);
  }
};

/// Over columns, runs of rows, and views: the transpose. A run follows its rays from plane to plane, and takes in each
/// the voxels whose images lie within one pixel of it.
template <class Reader>
struct GatherVoxels {
  static constexpr int kCount = Reader::kCount;
  static constexpr BlockShape kBlock{128, 1};
  static constexpr int kRows = kCount == 1 ? 8 : 1;
  using Sums = std::array<Group<kCount>, kRows>;
  Samples samples;
  Reader volumes;
  Output views;

  TOMONEST_HOST_DEVICE void add_voxel(Place at, const ViewMap& map, int axis, std::array<int, 3> voxel,
                                      Sums& sums) const {
    const auto [x, y, z] = voxel;
    const auto [u, v, per_depth] = samples.image_of(map, x, y, z);
    const float across = tent(u - static_cast<float>(at.i));
    if (across == 0 || !samples.keeps(x, y, z)) return;
    const float weight = across * samples.weight_of(at.k, per_depth, x, y, z);
    const Group<kCount> values = volumes.voxel(at.group, axis, voxel, samples.sizes);
    const float height = v - static_cast<float>(static_cast<int>(at.j) * kRows);
    for (int r = 0; r < kRows; ++r) sums[r].add(weight * tent(height - static_cast<float>(r)), values);
  }

  /// A voxel's image is near the run if `across` and `down` are both smaller than its depth.
  template <int kAxis>
  TOMONEST_HOST_DEVICE void follow(Place at, const ViewMap& map, const OverVoxels& across, const OverVoxels& down,
                                   Sums& sums) const {
    constexpr int kNear = kAxis == 0 ? 1 : 0;
    constexpr int kFar = kAxis == 2 ? 1 : 2;
    const Sizes& sizes = samples.sizes;
    const float inverse = 1 / (across.slope[kNear] * down.slope[kFar] - across.slope[kFar] * down.slope[kNear]);
    const float near_reach = (fabsf(across.slope[kFar]) + fabsf(down.slope[kFar])) * fabsf(inverse);
    const float far_reach = (fabsf(across.slope[kNear]) + fabsf(down.slope[kNear])) * fabsf(inverse);
    const float deepening = fabsf(map.depth.slope[kNear]) * near_reach + fabsf(map.depth.slope[kFar]) * far_reach;
    const float deepest = 1 / std::max(1 - deepening, 1e-9F);
    std::array<int, 3> voxel{};
    for (voxel[kAxis] = 0; voxel[kAxis] < sizes.grid[kAxis]; ++voxel[kAxis]) {
      Triple crossing{};
      crossing[kAxis] = static_cast<float>(voxel[kAxis]) - sizes.middle(kAxis);
      const std::array offsets{across.at(crossing), down.at(crossing)};
      crossing[kNear] = (offsets[1] * across.slope[kFar] - offsets[0] * down.slope[kFar]) * inverse;
      crossing[kFar] = (offsets[0] * down.slope[kNear] - offsets[1] * across.slope[kNear]) * inverse;
      const float depth = map.depth.at(crossing) * deepest;
      const auto span_of = [&](int axis, float reach) {
        const float centre = crossing[axis] + sizes.middle(axis);
        return span_between(centre - reach * depth, centre + reach * depth, sizes.grid[axis]);
      };
      const Span near = span_of(kNear, near_reach);
      const Span far = span_of(kFar, far_reach);
      for (voxel[kNear] = near.first; voxel[kNear] <= near.last; ++voxel[kNear]) {
        for (voxel[kFar] = far.first; voxel[kFar] <= far.last; ++voxel[kFar]) add_voxel(at, map, kAxis, voxel, sums);
      }
    }
  }

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const ViewMap map = samples.maps[at.k];
    const OverVoxels across = map.column.less(static_cast<float>(at.i), map.depth);
    const OverVoxels from_middle = map.row.less(static_cast<float>(at.j * kRows) + 0.5F * (kRows - 1), map.depth);
    const OverVoxels down = OverVoxels{}.less(-2.0F / (kRows + 1), from_middle);
    const auto speed = [&](int first, int second) {
      return fabsf(across.slope[first] * down.slope[second] - across.slope[second] * down.slope[first]);
    };
    const Triple speeds{speed(1, 2), speed(0, 2), speed(0, 1)};
    Sums sums{};
    if (speeds[0] >= std::max(speeds[1], speeds[2])) {
      follow<0>(at, map, across, down, sums);
    } else if (speeds[1] >= speeds[2]) {
      follow<1>(at, map, across, down, sums);
    } else {
      follow<2>(at, map, across, down, sums);
    }
    for (int r = 0; r < kRows; ++r) {
      const Index row = at.j * kRows + r;
      if (row < samples.sizes.rows) views.store(at.group, samples.sizes.pixel(at.i, row, at.k), sums[r], map.weight);
    }
  }
};

}  // namespace tomonest::batched
