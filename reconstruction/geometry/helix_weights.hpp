// How the views of a helical scan share out each line through a voxel. Both back ends run it. See docs/mathematics.md.
//
// The helix has a frame of its own, turned and mirrored so that at angle s >= 0 the source is at (sin s, -cos s,
// rise s). A ray's fan is the tangent of its angle to the axis. Its slope is its height over its depth. In parallel
// beam every fan is 0, and every depth 1.
#pragma once

#include <array>
#include <cmath>

#include "reconstruction/index.hpp"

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
  using Run = std::array<float, kSlices>;

  /// For each radian. 0 if the scan is no helix.
  float rise = 0;
  /// The last view's angle. A view's trust grows over `taper` from half a step beyond the ends.
  float span = 0, half_step = 0, taper = 1;
  /// The slopes that are used. Trust grows over `fade` from each.
  float low = 0, high = 0, fade = 1;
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

  TOMONEST_HOST_DEVICE Place place_of(float x, float y, float cosine, float sine) const {
    if (!cone) return {0, 1};
    const float depth = 1 - x * sine + y * cosine;
    return {(x * cosine + y * sine) / depth, depth};
  }

  /// Of the same line from its other end: how much later it is measured, and the place there.
  TOMONEST_HOST_DEVICE static float turn_to_opposite(Place place) { return kHalfTurn - 2 * atanf(place.fan); }
  TOMONEST_HOST_DEVICE static Place opposite(Place place) {
    return {-place.fan, 2 / (1 + place.fan * place.fan) - place.depth};
  }

  /// Over the source, of the voxel that has this slope.
  TOMONEST_HOST_DEVICE static float height_at(Place place, float slope) { return slope * place.depth; }

  /// At a point of the frame. A voxel is whole if it stays above the window's lower edge from the first view until its
  /// line has turned through all directions, and likewise below the upper edge at the other end.
  TOMONEST_HOST_DEVICE HelixColumn column_at(float x, float y) const {
    constexpr int kSteps = 8;
    const auto at = [&](float angle) { return place_of(x, y, cosf(angle), sinf(angle)); };
    const float last = span - handover;
    const float first_turn = opposites ? turn_to_opposite(at(handover)) : 2 * kHalfTurn;
    const float last_turn = 2 * kHalfTurn - (opposites ? turn_to_opposite(at(last)) : 0);
    HelixColumn column{.x = x, .y = y, .low = -INFINITY, .high = INFINITY};
    if (fmaxf(first_turn, last_turn) + 2 * handover > span) return {.x = x, .y = y, .low = 1, .high = 0};
    for (int step = 0; step <= kSteps; ++step) {
      const float early = handover + first_turn * static_cast<float>(step) / kSteps;
      const float late = last - last_turn * static_cast<float>(step) / kSteps;
      column.low = fmaxf(column.low, rise * (early + handover) + height_at(at(early), low));
      column.high = fminf(column.high, rise * (late - handover) + height_at(at(late), high));
    }
    return column;
  }

  /// The voxels' indices count from the grid's centre, here and below.
  TOMONEST_HOST_DEVICE HelixColumn column_of(float i, float j) const {
    return column_at(x_from[0] * i + x_from[1] * j + x_from[2], y_from[0] * i + y_from[1] * j + y_from[2]);
  }

  TOMONEST_HOST_DEVICE float height_of(float slice) const { return z_from[0] * slice + z_from[1]; }

  TOMONEST_HOST_DEVICE bool keeps(const HelixColumn& column, float slice) const {
    return !masked || (height_of(slice) >= column.low && height_of(slice) <= column.high);
  }

  /// The view's weights for the run from slice `first` on. False if all are 0, and then they are not set.
  TOMONEST_HOST_DEVICE bool weigh(const HelixColumn& column, const HelixView& view, float first, Run& weights) const {
    if (stride == kSlices) return weigh_every<kSlices>(column, view, first, weights);
    return stride == 4 ? weigh_every<4>(column, view, first, weights) : weigh_every<1>(column, view, first, weights);
  }

 private:
  static constexpr float kHalfTurn = 3.14159265F;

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

  TOMONEST_HOST_DEVICE static float quotient(float dividend, float divisor) {
#ifdef __CUDA_ARCH__
    return __fdividef(dividend, divisor);
#else
    return dividend / divisor;
#endif
  }

  /// Adds the trust of the ray from the source at `angle` to voxels at these heights.
  template <std::size_t kCount>
  TOMONEST_HOST_DEVICE void add_trust(Place place, float angle, const std::array<float, kCount>& heights,
                                      std::array<float, kCount>& trust) const {
    const float of_view = smooth_step(quotient(fminf(angle, span - angle) + half_step, taper));
    const float bottom = rise * angle + height_at(place, low);
    const float top = rise * angle + height_at(place, high);
    const float per_height = quotient(1, fade * place.depth);
    for (std::size_t k = 0; k < kCount; ++k) {
      const float above = heights[k] - bottom;
      const float below = top - heights[k];
      trust[k] += of_view * smooth_step((above < below ? above : below) * per_height);
    }
  }

  /// The same for that ray in every turn.
  template <std::size_t kCount>
  TOMONEST_HOST_DEVICE void add_turns(Place place, float angle, const std::array<float, kCount>& heights,
                                      std::array<float, kCount>& trust) const {
    const float earliest = fmaxf(quotient(heights[0] - height_at(place, high), rise), -half_step);
    const float latest = fminf(quotient(heights[kCount - 1] - height_at(place, low), rise), span + half_step);
    constexpr float kTurn = 2 * kHalfTurn;
    for (float turn = ceilf((earliest - angle) * (1 / kTurn)); angle + turn * kTurn < latest; ++turn)
      add_trust(place, angle + turn * kTurn, heights, trust);
  }

  /// All views have their knots in the same slices, so the interpolated weights of a line still add up to 1.
  template <int kStride>
  TOMONEST_HOST_DEVICE bool weigh_every(const HelixColumn& column, const HelixView& view, float first,
                                        Run& weights) const {
    constexpr int kKnots = kStride == 1 ? kSlices : kSlices / kStride + 1;
    const auto knot = [&](int k) {
      return clamped(height_of(first + static_cast<float>(k * kStride)), column.low, column.high);
    };
    const Place place = place_of(column.x, column.y, view.cosine, view.sine);
    const float source = rise * view.angle;
    if (!(knot(kKnots - 1) > source + height_at(place, low) && knot(0) < source + height_at(place, high))) return false;

    std::array<float, kKnots> heights{};
    std::array<float, kKnots> own{};
    std::array<float, kKnots> all{};
    for (int k = 0; k < kKnots; ++k) heights[k] = knot(k);
    add_trust(place, view.angle, heights, own);
    add_turns(place, view.angle, heights, all);
    if (opposites && opposite(place).depth > 0)
      add_turns(opposite(place), view.angle + turn_to_opposite(place), heights, all);
    constexpr float kTiny = 1e-20F;
    for (int k = 0; k < kKnots; ++k) own[k] = quotient(own[k], (all[k] > own[k] ? all[k] : own[k]) + kTiny);
    for (int k = 0; k < kSlices; ++k) {
      const float before = own[k / kStride];
      weights[k] = k % kStride == 0 ? before
                                    : before + (own[k / kStride + (kStride > 1 ? 1 : 0)] - before) *
                                                   (static_cast<float>(k % kStride) / kStride);
    }
    return true;
  }
};

}  // namespace tomonest
