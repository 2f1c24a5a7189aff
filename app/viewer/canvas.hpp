#pragma once

#include <array>
#include <optional>

#include "app/viewer/drawing.hpp"

namespace tomonest::app {

/// Draws a scene's three orthogonal slices at their true aspect ratio. It reads only the voxels that it shows.
class Canvas {
 public:
  explicit Canvas(Scene& scene) : scene_(scene) {}

  /// Sets the scene's grey range if it has none.
  cv::Mat3b draw();

  struct Hit {
    /// The axis that the panel's slice is normal to.
    int axis = 2;
    Voxel voxel{};
  };
  std::optional<Hit> hit(cv::Point pixel) const;

 private:
  using Picks = std::array<std::vector<Index>, 3>;
  struct Plane {
    Picks picks;
    std::vector<float> values;
  };

  double units_per_pixel() const;
  /// The voxel under each pixel along one side of a panel, or -1.
  std::vector<Index> voxels_along(int axis) const;
  Picks picks_for(int panel) const;
  /// What the scene shows at the panel's picks.
  std::vector<float> values_for(int panel);
  void draw_panel(cv::Mat3b& picture, int panel, const std::vector<float>& values, GreyRange greys) const;
  std::string readout() const;

  Scene& scene_;
  /// By volume and panel.
  std::array<std::array<Plane, 3>, 2> planes_;
};

}  // namespace tomonest::app
