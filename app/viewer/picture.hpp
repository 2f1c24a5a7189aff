#pragma once

#include "app/viewer/canvas.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest::app {

/// Both volumes of a scene and their difference, one above the other.
cv::Mat3b draw_comparison(Scene scene, Style style);

struct LabelledSlice {
  Grid grid;
  std::vector<float> voxels;
  std::string label;
};

/// Slices of one size side by side, on one grey scale. That follows from them unless `range` is given.
cv::Mat3b draw_sheet(const std::vector<LabelledSlice>& slices, bool in_pixels, std::optional<GreyRange> range);

void save_picture(const fs::path& path, const cv::Mat3b& picture);

/// Throws an InputError unless a picture of `scene` may be saved at `path`.
void require_free_picture(const fs::path& path, const Scene& scene, bool force);

/// A name in the working folder, after the volume's, that no file has yet.
fs::path unused_picture_name(const fs::path& volume);

}  // namespace tomonest::app
