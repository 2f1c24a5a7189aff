#pragma once

#include <opencv2/core.hpp>

#include "app/viewer/scene.hpp"

namespace tomonest::app {

/// Which voxel of a scene lies under which pixel of one rectangle.
struct Panel {
  /// Along one of its sides.
  struct Side {
    int axis = 0;
    int pixels = 0;
    Index voxels = 0;
    /// In voxels: a pixel's width, and how far the middle of the side is from the volume's face.
    double step = 1;
    double center = 0;

    /// Voxels' centres are at whole numbers, and so are pixels'.
    double place_of(double pixel) const { return center + (pixel + 0.5 - pixels / 2.0) * step - 0.5; }
    double pixel_of(double place) const { return (place + 0.5 - center) / step + pixels / 2.0 - 0.5; }
    /// For each pixel, or -1.
    std::vector<Index> voxels_under() const;
  };

  cv::Rect rect;
  int normal = 2;
  Index slice = 0;
  Side right, down;
  /// In the scene's unit of length.
  double pixel_size = 1;

  /// Pixels count from the picture's corner here. A place outside the volume is moved onto its nearest voxel.
  Vec3 place_of(cv::Point pixel) const;
  std::optional<Voxel> voxel_at(cv::Point pixel) const;
  /// And here from the panel's.
  cv::Point pixel_of(Vec3 place) const;
};

/// The axes that run to the right and downward in a slice across `normal`.
inline std::array<int, 2> axes_in(int normal) { return {normal == 0 ? 1 : 0, normal == 2 ? 1 : 2}; }

/// The scene's slices side by side in `area`, `gap` pixels apart, on one scale and at their true aspect ratio.
std::vector<Panel> lay_out_panels(const Scene& scene, cv::Rect area, int gap);

}  // namespace tomonest::app
