// How the views of a helical scan share out each line through a voxel. Both back ends run it. See docs/mathematics.md.
//
// The helix has a frame of its own, turned and mirrored so that at angle s >= 0 the source is at (sin s, -cos s,
// rise s). A ray's fan is the tangent of its angle to the axis. Its slope is its height over its depth. In parallel
// beam every fan is 0, and every depth 1.
#pragma once

#include <array>
#include <cmath>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/numerics.hpp"

namespace tomonest {

struct alignas(16) HelixView {
  float angle = 0, cosine = 1, sine = 0;
};

/// A line of voxels along z.
struct HelixColumn {
  float x = 0, y = 0;
  /// The heights between which it is seen from all directions.
  float low = 0, high = 0;
};

struct HelixWeights {
  /// Slices whose weights are found together. They start at multiples of this in the whole grid.
  static constexpr int kSlices = 16;

  /// Their weights, which are interpolated between knots. All views have their knots in the same slices, so the weights
  /// of a line still add up to 1.
  template <int kStride>
  struct Run {
    static constexpr int kKnots = kStride == 1 ? kSlices : kSlices / kStride + 1;
    std::array<float, kKnots> knots{};

    TOMONEST_HOST_DEVICE float at(int slice) const {
      const float before = knots[slice / kStride];
      if (slice % kStride == 0) return before;
      return before + (knots[slice / kStride + 1] - before) * (static_cast<float>(slice % kStride) / kStride);
    }
  };

  /// For each radian. 0 if the scan is no helix.
  float rise = 0;
  /// The last view's angle. A view's trust grows over `taper` from half a step beyond the ends.
  float span = 0, half_step = 0, taper = 1;
  /// The slopes that are used. Trust grows over `fade` from each.
  float low = 0, high = 0, fade = 1;
  /// The slopes beyond each of those that the detector still has.
  float spare = 0;
  /// The least angle over which one ray of a line gives way to another.
  float handover = 0;
  bool cone = true;
  /// A line's rays from the other side count too. They do not in a half fan, whose views are weighted for that.
  bool opposites = true;
  /// Voxels that some direction misses stay zero.
  bool masked = true;
  /// The weights of every `stride`th slice are found, and those between them interpolated: 1, 4 or 16.
  int stride = 1;
  /// From a voxel's index, counted from the grid's centre, to the frame. The last of each is the constant.
  std::array<float, 3> x_from{}, y_from{};
  std::array<float, 2> z_from{};

  /// Where a column lies in a view.
  struct Place {
    float fan, depth;
  };

  TOMONEST_HOST_DEVICE float depth_of(float x, float y, float cosine, float sine) const {
    return cone ? 1 - x * sine + y * cosine : 1;
  }

  TOMONEST_HOST_DEVICE Place place_of(float x, float y, float cosine, float sine) const {
    const float depth = depth_of(x, y, cosine, sine);
    return {cone ? (x * cosine + y * sine) * reciprocal(depth) : 0, depth};
  }

  /// Of the same line from its other end: how much later it is measured, and the column's depth there.
  TOMONEST_HOST_DEVICE static float turn_to_opposite(Place place) { return kHalfTurn - 2 * atanf(place.fan); }
  TOMONEST_HOST_DEVICE static float opposite_depth(Place place) {
    return 2 * reciprocal(1 + place.fan * place.fan) - place.depth;
  }

  /// At a point of the frame. A voxel is whole if it stays above the window's lower edge from the first view until its
  /// line has turned through all directions, and likewise below the upper edge at the other end.
  TOMONEST_HOST_DEVICE HelixColumn column_at(float x, float y) const {
    const auto turn_at = [&](float angle) { return turn_to_opposite(place_of(x, y, cosf(angle), sinf(angle))); };
    const float last = span - handover;
    const float first_turn = opposites ? turn_at(handover) : kTurn;
    const float last_turn = opposites ? kTurn - turn_at(last) : kTurn;
    if (fmaxf(first_turn, last_turn) + 2 * handover > span) return {.x = x, .y = y, .low = 1, .high = 0};
    return {.x = x,
            .y = y,
            .low = farthest(x, y, handover, first_turn, low) + rise * handover,
            .high = farthest(x, y, last, -last_turn, high) - rise * handover};
  }

  /// The voxels' indices count from the grid's centre, here and below.
  TOMONEST_HOST_DEVICE HelixColumn column_of(float i, float j) const {
    return column_at(x_from[0] * i + x_from[1] * j + x_from[2], y_from[0] * i + y_from[1] * j + y_from[2]);
  }

  TOMONEST_HOST_DEVICE float height_of(float slice) const { return z_from[0] * slice + z_from[1]; }

  TOMONEST_HOST_DEVICE bool keeps(const HelixColumn& column, float slice) const {
    return !masked || (height_of(slice) >= column.low && height_of(slice) <= column.high);
  }

  /// Calls use(run) with the view's weights from slice `first` on, unless all are 0. `kStride` is `stride`.
  template <int kStride, class Use>
  TOMONEST_HOST_DEVICE void weigh(const HelixColumn& column, const HelixView& view, float first, const Use& use) const {
    constexpr int kKnots = Run<kStride>::kKnots;
    weigh_slices<kKnots>(column, view, first, kStride, [&](const auto& knots) { use(Run<kStride>{knots}); });
  }

  /// Calls use(weights) for `kCount` slices that lie `apart`, unless all are 0.
  template <int kCount, class Use>
  TOMONEST_HOST_DEVICE void weigh_slices(const HelixColumn& column, const HelixView& view, float first, int apart,
                                         const Use& use) const {
    std::array<float, kCount> heights{};
    for (int k = 0; k < kCount; ++k)
      heights[k] = clamped(height_of(first + static_cast<float>(k * apart)), column.low, column.high);
    const float depth = depth_of(column.x, column.y, view.cosine, view.sine);
    const float source = rise * view.angle;
    if (!(heights[kCount - 1] > source + low * depth && heights[0] < source + high * depth)) return;

    std::array<float, kCount> own{};
    std::array<float, kCount> all{};
    for_each_turn(depth, view.angle, heights, [&](float turn, int k, float trust) {
      all[k] += trust;
      own[k] = turn == 0 ? trust : own[k];
    });
    const Place place = place_of(column.x, column.y, view.cosine, view.sine);
    if (opposites && opposite_depth(place) > 0) {
      for_each_turn(opposite_depth(place), view.angle + turn_to_opposite(place), heights,
                    [&](float /*turn*/, int k, float trust) { all[k] += trust; });
    }
    constexpr float kTiny = 1e-20F;
    for (int k = 0; k < kCount; ++k) own[k] = own[k] * reciprocal(all[k] + kTiny);
    use(own);
  }

  /// Calls use.operator()<stride>(), with the stride as a constant.
  template <class Use>
  void with_stride(const Use& use) const {
    if (stride == kSlices) return use.template operator()<kSlices>();
    return stride == 4 ? use.template operator()<4>() : use.template operator()<1>();
  }

 private:
  static constexpr float kHalfTurn = 3.14159265F;
  static constexpr float kTurn = 2 * kHalfTurn;

  TOMONEST_HOST_DEVICE static float clamped(float value, float least, float most) {
    const float raised = value > least ? value : least;
    return raised < most ? raised : most;
  }

  /// Rises from 0 at x = 0 to 1 at x = 1, with no slope at either end.
  TOMONEST_HOST_DEVICE static float smooth_step(float x) {
#ifdef __CUDA_ARCH__
    const float share = __saturatef(x);
#else
    const float share = clamped(x, 0, 1);
#endif
    return share * share * (3 - 2 * share);
  }

  /// The greatest height at which a column has this slope, while the source goes on from `angle` by `arc`. If that is
  /// negative, the least.
  TOMONEST_HOST_DEVICE float farthest(float x, float y, float angle, float arc, float slope) const {
    constexpr int kSteps = 8;
    const HelixView step{.angle = arc / kSteps, .cosine = cosf(arc / kSteps), .sine = sinf(arc / kSteps)};
    HelixView at{.angle = angle, .cosine = cosf(angle), .sine = sinf(angle)};
    float found = arc > 0 ? -INFINITY : INFINITY;
    for (int i = 0; i <= kSteps; ++i) {
      const float height = rise * at.angle + slope * depth_of(x, y, at.cosine, at.sine);
      found = arc > 0 ? fmaxf(found, height) : fminf(found, height);
      at = {.angle = at.angle + step.angle,
            .cosine = at.cosine * step.cosine - at.sine * step.sine,
            .sine = at.sine * step.cosine + at.cosine * step.sine};
    }
    return found;
  }

  /// Calls use(turn, k, trust) for the ray to heights[k] from the source at `angle`, and for those whole turns from it.
  template <std::size_t kCount, class Use>
  TOMONEST_HOST_DEVICE void for_each_turn(float depth, float angle, const std::array<float, kCount>& heights,
                                          const Use& use) const {
    const float earliest = fmaxf((heights[0] - high * depth) * reciprocal(rise), -half_step);
    const float latest = fminf((heights[kCount - 1] - low * depth) * reciprocal(rise), span + half_step);
    const float per_height = reciprocal(fade * depth);
    float turn = ceilf((earliest - angle) * (1 / kTurn));
    while (angle + turn * kTurn < latest) {
      const float at = angle + turn * kTurn;
      const float of_view = smooth_step((fminf(at, span - at) + half_step) * reciprocal(taper));
      const float bottom = rise * at + low * depth;
      const float top = rise * at + high * depth;
      for (int k = 0; k < static_cast<int>(kCount); ++k) {
        const float above = heights[k] - bottom;
        const float below = top - heights[k];
        use(turn, k, of_view * smooth_step((above < below ? above : below) * per_height));
      }
      ++turn;
    }
  }
};

}  // namespace tomonest
