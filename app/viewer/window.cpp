// tomonest-view: the only part that links Qt, which is slow to load. `tomonest view` starts it with its own arguments.
#include <QApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QScreen>
#include <QWidget>
#include <iostream>

#include "app/command.hpp"
#include "app/viewer/controls.hpp"
#include "app/viewer/view_arguments.hpp"

namespace tomonest::app {
namespace {

class Window : public QWidget {
 public:
  Window(Scene& scene, Controls& controls) : scene_(scene), controls_(controls) {
    setWindowTitle("tomonest");
    setMouseTracking(true);
    setMinimumSize(480, Style::kLeastSide + ToolStrip::kHeight);
    resize(QSize(controls.size().width, controls.size().height).boundedTo(screen()->availableSize()));
  }

 protected:
  /// Events only change the scene, so a burst of them costs one drawing.
  void paintEvent(QPaintEvent* /*event*/) override {
    const double ratio = devicePixelRatioF();
    controls_.resize({qRound(width() * ratio), qRound(height() * ratio)}, std::max(static_cast<int>(ratio), 1));
    cv::Mat3b picture;
    try {
      picture = controls_.draw();
    } catch (const std::exception& error) {
      picture = blank_picture(controls_.size().width, controls_.size().height);
      draw_text(picture, {kMargin, kLine}, error.what());
    }
    QImage image(picture.data, picture.cols, picture.rows, static_cast<int>(picture.step), QImage::Format_BGR888);
    image.setDevicePixelRatio(ratio);
    QPainter(this).drawImage(0, 0, image);
  }

  void keyPressEvent(QKeyEvent* event) override {
    constexpr Index kPage = 10;
    change([&] {
      switch (event->key()) {
        case Qt::Key_Q:
        case Qt::Key_Escape: close(); break;
        case Qt::Key_Up:
        case Qt::Key_Right: controls_.step(1); break;
        case Qt::Key_Down:
        case Qt::Key_Left: controls_.step(-1); break;
        case Qt::Key_PageUp: controls_.step(kPage); break;
        case Qt::Key_PageDown: controls_.step(-kPage); break;
        default:
          if (!event->text().isEmpty()) controls_.press(event->text().at(0).toLatin1());
      }
    });
  }

  void wheelEvent(QWheelEvent* event) override {
    // A touchpad sends a notch in many small parts.
    turned_ += event->angleDelta().y();
    const int notches = turned_ / QWheelEvent::DefaultDeltasPerStep;
    turned_ %= QWheelEvent::DefaultDeltasPerStep;
    const bool zooms = event->modifiers().testFlag(Qt::ControlModifier);
    change([&] { zooms ? controls_.zoom(std::pow(1.25, notches)) : controls_.step(notches); });
  }

  void mousePressEvent(QMouseEvent* event) override {
    change([&] {
      event->button() == Qt::LeftButton ? controls_.press_left(pixel_of(event))
                                        : controls_.move_mouse(pixel_of(event), false);
    });
  }
  void mouseMoveEvent(QMouseEvent* event) override {
    change([&] { controls_.move_mouse(pixel_of(event), event->buttons().testFlag(Qt::RightButton)); });
  }
  void mouseReleaseEvent(QMouseEvent* event) override {
    if (event->button() == Qt::LeftButton) change([&] { controls_.release_left(); });
  }

 private:
  cv::Point pixel_of(const QMouseEvent* event) const {
    const QPoint at = (event->localPos() * devicePixelRatioF()).toPoint();
    return {at.x(), at.y()};
  }

  /// A file that cannot be read or written does not close the window.
  void change(const std::function<void()>& act) {
    try {
      act();
    } catch (const std::exception& error) {
      scene_.notice = error.what();
    }
    update();
  }

  Scene& scene_;
  Controls& controls_;
  int turned_ = 0;
};

class WindowCommand : public Command {
 public:
  WindowCommand() : Command("view", "Open the viewer's window") {}

  void declare(Arguments& arguments) override { wanted_.declare(arguments); }

  int run(Console& console) override {
    Scene scene = wanted_.open({.on_warning = [&](const std::string& message) { console.warn(message); }});
    Controls controls(scene, wanted_.style(), [&](const std::string& line) {
      if (!console.options.quiet && !console.options.json) std::cout << line << '\n' << std::flush;
    });
    std::string name = "tomonest";
    char* words = name.data();
    int count = 1;
    QApplication::setAttribute(Qt::AA_EnableHighDpiScaling);
    const QApplication application(count, &words);
    Window window(scene, controls);
    window.show();
    return QApplication::exec();
  }

 private:
  ViewArguments wanted_;
};

}  // namespace
}  // namespace tomonest::app

int main(int count, char** words) {
  using namespace tomonest::app;
  try {
    Console console;
    std::vector<std::unique_ptr<Command>> commands;
    commands.push_back(std::make_unique<WindowCommand>());
    Command* command = parse_command_line(count, words, commands, console.options);
    return command != nullptr ? command->run(console) : kDone;
  } catch (const std::exception&) {
    return tomonest::kBadInput;  // `tomonest view` meets the same fault, and reports it
  }
}
