#pragma once

#include "app/viewer/canvas.hpp"

namespace tomonest::app {

/// What keys and the mouse do to a scene. It knows no window.
class Controls {
 public:
  explicit Controls(Scene& scene) : scene_(scene), canvas_(scene) {}

  cv::Mat3b draw() { return canvas_.draw(); }

  void press(char key);
  /// Moves through the slices of the panel that the mouse was last over.
  void step(Index slices);
  void zoom(double factor);
  /// With `left` held the crosshair follows, and with `right` held the grey range does.
  void move_mouse(cv::Point pixel, bool left, bool right);

 private:
  /// `shift` is in widths of the range.
  void adjust_greys(double widen, double shift);

  Scene& scene_;
  Canvas canvas_;
  cv::Point mouse_;
  int axis_ = 2;
};

}  // namespace tomonest::app
