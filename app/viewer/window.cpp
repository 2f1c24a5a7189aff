// tomonest-view: the only part that links OpenCV's window library, which is slow to load.
#include "app/viewer/window.hpp"

#include <array>
#include <iostream>
#include <opencv2/highgui.hpp>
#include <utility>

#include "app/viewer/controls.hpp"
#include "app/viewer/qt_input.hpp"

namespace tomonest::app {
namespace {

constexpr const char* kWindow = "tomonest";

class Window {
 public:
  explicit Window(Scene scene) : scene_(std::move(scene)), controls_(scene_) {
    scene_.notice = "h: help";
    cv::namedWindow(kWindow, int{cv::WINDOW_AUTOSIZE} | cv::WINDOW_GUI_NORMAL);
    cv::setMouseCallback(
        kWindow,
        [](int event, int x, int y, int flags, void* self) {
          static_cast<Window*>(self)->on_mouse(event, {x, y}, flags);
        },
        this);
  }

  void run() {
    const std::shared_ptr<void> input =
        capture_input({std::bind_front(&Window::on_key, this), std::bind_front(&Window::on_wheel, this)});
    while (!quit_) {
      // Events only change the scene, so a burst of them costs one drawing.
      if (std::exchange(changed_, false)) cv::imshow(kWindow, controls_.draw());
      const int key = cv::waitKeyEx(15);
      if (key >= 0) on_key(key & 0xFFFF);
      quit_ = quit_ || !is_open();
    }
  }

 private:
  /// A closed window has no properties, or none that can be asked for.
  static bool is_open() {
    try {
      return cv::getWindowProperty(kWindow, cv::WND_PROP_AUTOSIZE) >= 0;
    } catch (const cv::Exception&) {
      return false;
    }
  }

  /// Keys that are not characters come as X11's key symbols.
  void on_key(int key) {
    constexpr int kEscape = 27;
    constexpr std::array<std::pair<int, Index>, 6> kSteps{
        {{0xFF52, 1}, {0xFF53, 1}, {0xFF54, -1}, {0xFF51, -1}, {0xFF55, 10}, {0xFF56, -10}}};
    changed_ = true;
    for (const auto& [symbol, slices] : kSteps) {
      if (key == symbol) controls_.step(slices);
    }
    if (key < 128) controls_.press(static_cast<char>(key));
    quit_ = quit_ || key == 'q' || key == kEscape;
  }

  void on_wheel(bool forward, bool with_control) {
    changed_ = true;
    with_control ? controls_.zoom(forward ? 1.25 : 0.8) : controls_.step(forward ? 1 : -1);
  }

  void on_mouse(int event, cv::Point pixel, int flags) {
    changed_ = true;
    if (event == cv::EVENT_MOUSEWHEEL)
      return on_wheel(cv::getMouseWheelDelta(flags) > 0, (flags & cv::EVENT_FLAG_CTRLKEY) != 0);
    const auto held = [&](int button) { return event == cv::EVENT_MOUSEMOVE && (flags & button) != 0; };
    controls_.move_mouse(pixel, event == cv::EVENT_LBUTTONDOWN || held(cv::EVENT_FLAG_LBUTTON),
                         held(cv::EVENT_FLAG_RBUTTON));
  }

  Scene scene_;
  Controls controls_;
  bool changed_ = true;
  bool quit_ = false;
};

}  // namespace
}  // namespace tomonest::app

int main(int count, char** words) {
  try {
    tomonest::app::Window(tomonest::app::scene_from_command_line({words, words + count})).run();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
