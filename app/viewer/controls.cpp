#include "app/viewer/controls.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "app/viewer/picture.hpp"

namespace tomonest::app {

void Controls::press(char key) {
  constexpr double kWiden = 1.25;
  constexpr double kShift = 0.1;
  const bool two = scene_.volumes.size() > 1;
  scene_.notice.clear();
  switch (key) {
    case '+':
    case '=': return zoom(2);
    case '-': return zoom(0.5);
    case '[': return adjust_greys(1 / kWiden, 0);
    case ']': return adjust_greys(kWiden, 0);
    case ',': return adjust_greys(1, -kShift);
    case '.': return adjust_greys(1, kShift);
    case '1': scene_.shown = Shown::first; return;
    case '2': scene_.shown = two ? Shown::second : Shown::first; return;
    case 'd': scene_.shown = two ? Shown::difference : Shown::first; return;
    case 'h':
    case '?': scene_.help = !scene_.help; return;
    case 'r':
      scene_.zoom = 1;
      scene_.greys = scene_.difference_greys = std::nullopt;
      return;
    case 's': break;
    default: return;
  }
  try {
    const fs::path path = unused_picture_name(scene_.volumes[0].name);
    save_picture(path, draw());
    scene_.notice = "saved " + path.string();
  } catch (const std::exception& error) {
    scene_.notice = error.what();
  }
}

void Controls::step(Index slices) {
  scene_.cursor[axis_] = std::clamp<Index>(scene_.cursor[axis_] + slices, 0, scene_.info().size[axis_] - 1);
  if (scene_.hovered) (*scene_.hovered)[axis_] = scene_.cursor[axis_];
}

void Controls::zoom(double factor) {
  scene_.zoom = std::clamp(scene_.zoom * factor, 1.0, 256.0);
  scene_.focus = scene_.cursor;
  move_mouse(mouse_, false, false);
}

void Controls::move_mouse(cv::Point pixel, bool left, bool right) {
  const cv::Point moved = pixel - std::exchange(mouse_, pixel);
  if (right) return adjust_greys(std::exp(moved.x / 200.0), moved.y / 400.0);
  const std::optional<Canvas::Hit> hit = canvas_.hit(pixel);
  scene_.hovered.reset();
  if (!hit) return;
  scene_.hovered = hit->voxel;
  axis_ = hit->axis;
  if (left) scene_.cursor = hit->voxel;
}

void Controls::adjust_greys(double widen, double shift) {
  std::optional<GreyRange>& greys = scene_.shown_greys();
  if (!greys) return;
  const double width = greys->high - greys->low;
  const double level = greys->low + width * (0.5 + shift);
  const GreyRange wanted{level - widen * width / 2, level + widen * width / 2};
  if (wanted.high > wanted.low && std::isfinite(wanted.high - wanted.low)) greys = wanted;
}

}  // namespace tomonest::app
