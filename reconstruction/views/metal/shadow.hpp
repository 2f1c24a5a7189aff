#pragma once

#include <cstdint>
#include <memory>

#include "reconstruction/core/views.hpp"
#include "reconstruction/views/metal/metal_voxels.hpp"
#include "reconstruction/views/pixel_rays.hpp"

namespace tomonest {

/// The voxels that are metal or near it, as bits in those bricks that have any.
struct MetalMask {
  static constexpr int kBrick = 8;

  /// It takes in what lies within `margin` voxels of the metal, which must have some voxel.
  MetalMask(const MetalVoxels& metal, Index margin);

  /// The part of the metal's grid that the bricks cover.
  Grid grid;
  /// For each brick, x fastest: its number among those with bits. An empty one has minus the distance to the nearest of
  /// those, in bricks along the axis on which it is farthest.
  std::vector<std::int32_t> bricks;
  /// A word for each slice of a brick.
  std::vector<std::uint64_t> bits;
  /// The metal reaches the lowest slice, or the highest, and is taken to go on beyond it.
  std::array<bool, 2> is_endless{};
  /// Of the grid's slices, those that the metal's own grid has.
  int known_slices = 0;

  Index bytes() const { return Index(bricks.size() * sizeof(bricks[0]) + bits.size() * sizeof(bits[0])); }
};

/// The step of a Preparation that makes each pixel NaN whose ray meets the mask.
class MetalShadow {
 public:
  struct Rule {
    const PixelRays* rays;
    const std::int32_t* bricks;
    const std::uint64_t* bits;
    std::array<int, 3> size;
    std::array<float, 2> heights;

    TOMONEST_HOST_DEVICE float at(const FloatViews& in, Index view, int column, int row) const {
      return meets(rays[view].of(static_cast<float>(column), static_cast<float>(row))) ? NAN
                                                                                       : in.row(view, row)[column];
    }

    TOMONEST_HOST_DEVICE bool meets(const VoxelLine& line) const {
      constexpr int kBrick = MetalMask::kBrick;
      std::array<float, 2> stretch{-INFINITY, INFINITY};
      clip(line, 0, 0, static_cast<float>(size[0]), stretch);
      clip(line, 1, 0, static_cast<float>(size[1]), stretch);
      clip(line, 2, heights[0], heights[1], stretch);
      // No step advances over one voxel along any axis.
      const float step = 1 / std::max(std::max(fabsf(line.along[0]), fabsf(line.along[1])), fabsf(line.along[2]));
      for (float steps = 0.5F; stretch[0] + steps * step < stretch[1];) {
        std::array<int, 3> voxel{};
        int depth = kBrick;
        for (int axis = 0; axis < 3; ++axis) {
          const float place = line.from[axis] + (stretch[0] + steps * step) * line.along[axis];
          voxel[axis] = nearest_in(static_cast<int>(place), size[axis]);
          const int ahead = line.along[axis] > 0 ? kBrick - 1 - voxel[axis] % kBrick : voxel[axis] % kBrick;
          depth = fabsf(line.along[axis]) * step > 1e-6F ? std::min(depth, ahead) : depth;
        }
        const auto [x, y, z] = voxel;
        const std::int32_t brick =
            bricks[(Index{z / kBrick} * (size[1] / kBrick) + y / kBrick) * (size[0] / kBrick) + x / kBrick];
        if (brick >= 0 && (bits[Index{brick} * kBrick + z % kBrick] >> (y % kBrick * kBrick + x % kBrick) & 1U) != 0)
          return true;
        steps += static_cast<float>(brick >= 0 ? 1 : (-brick - 1) * kBrick + depth + 1);
      }
      return false;
    }
  };

  /// `detector` is flat.
  MetalShadow(std::shared_ptr<const MetalMask> mask, const Scan& detector)
      : mask_(std::move(mask)), rays_(pixel_rays(detector, mask_->grid)), columns_(detector.columns) {}

  Index columns() const { return columns_; }
  static Range rows_needed(Range rows) { return rows; }
  static Index neighbours() { return 0; }
  Index bytes() const { return mask_->bytes() + std::ssize(rays_) * Index{sizeof(PixelRays)}; }

  template <class Place>
  Rule rule(const Place& place) const {
    const auto [x, y, z] = mask_->grid.size;
    const auto far = static_cast<float>(kMaxSide);
    return {.rays = place(rays_),
            .bricks = place(mask_->bricks),
            .bits = place(mask_->bits),
            .size = {static_cast<int>(x), static_cast<int>(y), mask_->known_slices},
            .heights = {mask_->is_endless[0] ? -far : 0, mask_->is_endless[1] ? far : static_cast<float>(z)}};
  }

 private:
  std::shared_ptr<const MetalMask> mask_;
  std::vector<PixelRays> rays_;
  Index columns_;
};

}  // namespace tomonest
