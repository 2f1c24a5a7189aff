#pragma once

#include <cmath>

#include "reconstruction/geometry/orbit.hpp"

namespace tomonest {

/// A quantity that is linear across the detector.
struct PixelPlane {
  float at_origin = 0, per_column = 0, per_row = 0;

  TOMONEST_HOST_DEVICE float at(float column, float row) const {
    return at_origin + per_row * row + per_column * column;
  }
};

/// (pixel - from) . direction, over the detector.
PixelPlane pixel_plane(const Scan& scan, const View& view, Vec3 from, Vec3 direction);

/// A pixel's ray in the frame of its view's Pose.
struct ViewRays {
  PixelPlane across, along, up;
  /// The depth that the pixel would have on an upright detector, over its depth on the real, perhaps tilted, one.
  PixelPlane upright_depth;
};

/// What a pixel is multiplied by before the ramp filter. It points into tables that the caller owns.
struct RayWeights {
  const ViewRays* views = nullptr;
  const float* redundancy = nullptr;
  /// 0 when all views share one row of the table.
  Index redundancy_stride = 0;
  int bins = 0;
  float bins_per_fan = 0;
  /// 1 in cone beam and 0 in parallel beam, where `across` is a position and not part of the direction.
  float divergence = 1;
  float scale = 1;

  /// FDK's cosine, times the redundancy weight.
  TOMONEST_HOST_DEVICE float at(Index view, float column, float row) const {
    if (views == nullptr) return scale;
    const ViewRays& rays = views[view];
    const float across = rays.across.at(column, row);
    const float along = rays.along.at(column, row);
    const float up = rays.up.at(column, row);
    const float length = sqrtf(divergence * across * across + along * along + up * up);
    const float weight = scale * along / (length * rays.upright_depth.at(column, row));
    if (bins == 0) return weight;
    const auto last = static_cast<float>(bins - 1);
    const float position = fminf(fmaxf(across / along * bins_per_fan + last / 2, 0), last);
    const int bin = static_cast<int>(fminf(position, last - 1));
    const float* pair = redundancy + view * redundancy_stride + bin;
    return weight * (pair[0] + (position - static_cast<float>(bin)) * (pair[1] - pair[0]));
  }
};

ViewRays view_rays(const Scan& scan, const Orbit& orbit, Index view);

/// What turns a row, ramp-filtered in pixel units, into 1/mm: for a voxel on the axis, and per radian of the orbit.
double view_gain(const Scan& scan, const Orbit& orbit, Index view);

}  // namespace tomonest
