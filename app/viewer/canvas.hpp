#pragma once

#include <array>
#include <optional>

#include "app/viewer/drawing.hpp"
#include "app/viewer/panel.hpp"

namespace tomonest::app {

struct Style {
  static constexpr int kLeastSide = 128;
  static constexpr int kMostSide = 16384;

  /// Of the whole picture. Absent: 400 pixels a panel, 800 for a single one, and one a voxel if that has no labels.
  std::optional<cv::Size> size;
  bool crosshair = true;
  /// All text, the scale bars, and the margins that they need.
  bool labels = true;
  /// Absent: it grows with the panels.
  std::optional<int> scale;
};

/// Draws a scene's slices. It reads only the voxels that it shows.
class Canvas {
 public:
  Canvas(Scene& scene, Style look) : style(look), scene_(scene) {}

  Style style;

  cv::Size size() const;
  std::vector<Panel> panels() const;
  /// Those of all panels, at most one for each pixel.
  std::vector<float> shown_values();
  /// Sets the scene's grey range if it has none.
  cv::Mat3b draw();

 private:
  using Picks = std::array<std::vector<Index>, 3>;
  struct Plane {
    Picks picks;
    std::vector<float> values;
  };

  int scale() const;
  const Plane& plane_for(const Panel& panel);
  void draw_marks(cv::Mat3b area, const Panel& panel) const;
  void draw_labels(cv::Mat3b& picture, const std::vector<Panel>& all, GreyRange greys) const;
  std::string readout() const;

  Scene& scene_;
  /// By volume and normal.
  std::array<std::array<Plane, 3>, 3> planes_;
};

}  // namespace tomonest::app
