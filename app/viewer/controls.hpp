#pragma once

#include <functional>

#include "app/viewer/canvas.hpp"
#include "app/viewer/tools.hpp"

namespace tomonest::app {

/// What keys and the mouse do to a scene, and all that a window shows of it. It knows no window.
class Controls {
 public:
  /// `on_measured` gets a line of text for each ruler and box that is drawn.
  Controls(Scene& scene, Style style, std::function<void(const std::string&)> on_measured);

  /// The window's, in pixels of the screen.
  cv::Size size() const;
  void resize(cv::Size size, int scale);
  cv::Mat3b draw();

  void press(char key);
  /// Moves through the slices of the panel that the mouse was last over.
  void step(Index slices);
  void zoom(double factor);

  void press_left(cv::Point pixel);
  void release_left();
  /// With `right` held, the grey range follows.
  void move_mouse(cv::Point pixel, bool right);

 private:
  /// What the left button holds.
  enum class Grip { nothing, panel, black, white };

  int scale() const { return canvas_.style.scale.value_or(1); }
  ToolStrip strip() const;
  double value_under(cv::Point pixel) const;
  void drag(cv::Point pixel);
  void show(Shown shown);
  void measure();
  void save();
  /// `shift` is in widths of the range.
  void adjust_greys(double widen, double shift);

  Scene& scene_;
  Canvas canvas_;
  std::function<void(const std::string&)> on_measured_;
  /// That of the histogram that was drawn last.
  GreyRange span_;
  cv::Point mouse_;
  int axis_ = 2;
  Grip grip_ = Grip::nothing;
  /// Where a drag in a panel began.
  Panel gripped_;
  Vec3 anchor_;
};

}  // namespace tomonest::app
