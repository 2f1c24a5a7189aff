#pragma once

#include <cstdint>
#include <memory>

#include "reconstruction/core/views.hpp"
#include "reconstruction/views/pixel_rays.hpp"

// Normalised interpolation (Meyer and others, 2010), as two steps of a Preparation that follow a MetalShadow.
namespace tomonest {

/// A coarse guess at the sample without its metal. Its first and last slices go on without end.
struct PriorVolume {
  Grid grid;
  std::vector<std::int16_t> voxels;
  /// Of the voxels, in 1/mm.
  float unit = 0;
  /// It is added to line integrals before one is divided by another, so that air gives no wild ratio.
  float floor = 0;
};

/// So many pixels on each side of a shadow carry its bridge. One alone would leave its noise as a streak.
inline constexpr int kPierWidth = 2;

/// Makes rows of twice the width: the pixels, and then the prior's line integrals in the shadows and beside them.
class PriorViews {
 public:
  struct Rule {
    const PixelRays* rays;
    const std::int16_t* voxels;
    std::array<int, 3> size;
    std::array<int, 2> first, last;
    float unit;

    TOMONEST_HOST_DEVICE float at(const FloatViews& in, Index view, int column, int row) const {
      const float* pixels = in.row(view, row);
      if (column < in.columns) return pixels[column];
      column -= in.columns;
      bool is_needed = false;
      for (int by = -kPierWidth; by <= kPierWidth; ++by)
        is_needed = is_needed || std::isnan(pixels[nearest_in(column + by, in.columns)]);
      if (!is_needed || voxels == nullptr) return 0;
      return integral(rays[view].of(static_cast<float>(column), static_cast<float>(row)));
    }

    /// By Joseph's method, in the planes of x or of y.
    TOMONEST_HOST_DEVICE float integral(const VoxelLine& line) const {
      const bool along_x = fabsf(line.along[0]) > fabsf(line.along[1]);
      const auto pick = [along_x](const auto& of, bool main) { return along_x == main ? of[0] : of[1]; };
      const std::array strides{1, size[0]};
      const int layer = size[0] * size[1];
      const auto lowest = static_cast<float>(std::max(pick(first, false) - 1, 0));
      const auto highest = static_cast<float>(std::min(pick(last, false) + 1, pick(size, false) - 1));
      const float step = 1 / pick(line.along, true);
      const float across_step = step * pick(line.along, false);
      const float up_step = step * line.along[2];
      const float to_first = 0.5F - pick(line.from, true);
      const float first_across = pick(line.from, false) + to_first * across_step - 0.5F;
      const float first_up = line.from[2] + to_first * up_step - 0.5F;
      float sum = 0;
      for (int plane = pick(first, true); plane <= pick(last, true); ++plane) {
        const float across = first_across + static_cast<float>(plane) * across_step;
        if (!(across >= lowest && across < highest)) continue;
        const float up =
            std::min(std::max(first_up + static_cast<float>(plane) * up_step, 0.0F), static_cast<float>(size[2] - 1));
        const auto left = static_cast<int>(across);
        const auto lower = static_cast<int>(up);
        const auto in_slice = [&](int z) {
          const std::int16_t* pair = voxels + (z * layer + plane * pick(strides, true) + left * pick(strides, false));
          const auto near = static_cast<float>(pair[0]);
          return near + (across - static_cast<float>(left)) * (static_cast<float>(pair[pick(strides, false)]) - near);
        };
        const float below = in_slice(lower);
        sum += below + (up - static_cast<float>(lower)) * (in_slice(std::min(lower + 1, size[2] - 1)) - below);
      }
      return sum * unit * fabsf(step);
    }
  };

  /// `detector` is flat. With a prior that has no voxels, the interpolation is a plain one.
  PriorViews(std::shared_ptr<const PriorVolume> prior, const Scan& detector);

  Index columns() const { return 2 * columns_; }
  static Range rows_needed(Range rows) { return rows; }
  static Index neighbours() { return 0; }
  Index bytes() const { return Index(prior_->voxels.size() * sizeof(std::int16_t) + rays_.size() * sizeof(PixelRays)); }

  template <class Place>
  Rule rule(const Place& place) const {
    const auto [x, y, z] = prior_->grid.size;
    return {.rays = place(rays_),
            .voxels = place(prior_->voxels),
            .size = {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)},
            .first = first_,
            .last = last_,
            .unit = prior_->unit};
  }

 private:
  std::shared_ptr<const PriorVolume> prior_;
  std::vector<PixelRays> rays_;
  Index columns_;
  /// Along x and y: beyond these voxels, all are 0.
  std::array<int, 2> first_{kMaxSide, kMaxSide}, last_{-1, -1};
};

/// From those rows to plain ones. Across each shadow, the ratio of the pixels to the prior's runs evenly.
struct Bridge {
  struct Rule {
    float floor;

    TOMONEST_HOST_DEVICE float at(const FloatViews& in, Index view, int column, int row) const {
      const int width = in.columns / 2;
      const float* pixels = in.row(view, row);
      if (!std::isnan(pixels[column])) return pixels[column];
      const float* prior = pixels + width;
      const auto is_in_shadow = [&](int c) { return c >= 0 && c < width && std::isnan(pixels[c]); };
      int left = column;
      int right = column;
      while (is_in_shadow(left)) --left;
      while (is_in_shadow(right)) ++right;
      const auto ratio_from = [&](int first, int way) {
        float measured = 0;
        float expected = 0;
        for (int i = 0, c = first; i < kPierWidth && c >= 0 && c < width && !is_in_shadow(c); ++i, c += way) {
          measured += pixels[c] + floor;
          expected += prior[c] + floor;
        }
        return expected > 0 ? measured / expected : 1;
      };
      const float from = ratio_from(left, -1);
      const float to = ratio_from(right, 1);
      const float share = left < 0         ? 1
                          : right == width ? 0
                                           : static_cast<float>(column - left) / static_cast<float>(right - left);
      return (from + share * (to - from)) * (prior[column] + floor) - floor;
    }
  };

  Index width = 0;
  float floor = 0;

  Index columns() const { return width; }
  static Range rows_needed(Range rows) { return rows; }
  static Index neighbours() { return 0; }
  static Index bytes() { return 0; }
  template <class Place>
  Rule rule(const Place& /*place*/) const {
    return {floor};
  }
};

}  // namespace tomonest
