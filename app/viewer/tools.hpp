#pragma once

#include "app/viewer/drawing.hpp"
#include "app/viewer/scene.hpp"

namespace tomonest::app {

/// The strip below a window's slices: its buttons, the histogram, the ruler's profile and the measurements.
class ToolStrip {
 public:
  static constexpr int kHeight = 190;

  /// `rect` is its place in the window, where the pixels below count too.
  ToolStrip(const Scene& scene, cv::Rect rect, int scale);

  void draw(cv::Mat3b& picture, const Histogram& histogram, GreyRange greys) const;
  /// The key that the button there stands for.
  std::optional<char> key_at(cv::Point pixel) const;
  cv::Rect histogram_rect() const { return third(0); }

 private:
  struct Button {
    char key = 0;
    std::string label;
    bool is_on = false;
    cv::Rect rect;
  };

  cv::Rect third(int number) const;

  const Scene& scene_;
  cv::Rect rect_;
  int scale_;
  std::vector<Button> buttons_;
};

/// The flag with which `measure` gives the same, and the figures. Empty while there is nothing.
std::vector<std::string> describe_ruler(const Scene& scene);
std::vector<std::string> describe_patch(const Scene& scene);

/// In the middle of the picture.
void draw_help(cv::Mat3b& picture, int scale);

}  // namespace tomonest::app
