#include "app/viewer/wheel.hpp"

#ifdef TOMONEST_HAS_QT
#include <QCoreApplication>
#include <QWheelEvent>
#endif

namespace tomonest::app {

#ifdef TOMONEST_HAS_QT
namespace {

class WheelFilter : public QObject {
 public:
  explicit WheelFilter(std::function<void(bool, bool)> on_turn) : on_turn_(std::move(on_turn)) {}

  bool eventFilter(QObject* /*receiver*/, QEvent* event) override {
    if (event->type() != QEvent::Wheel) return false;
    const auto* wheel = static_cast<const QWheelEvent*>(event);
    // A touchpad sends a notch in many small parts.
    for (turned_ += wheel->angleDelta().y(); std::abs(turned_) >= kNotch; turned_ -= turned_ > 0 ? kNotch : -kNotch) {
      on_turn_(turned_ > 0, wheel->modifiers().testFlag(Qt::ControlModifier));
    }
    return true;
  }

 private:
  static constexpr int kNotch = QWheelEvent::DefaultDeltasPerStep;

  std::function<void(bool, bool)> on_turn_;
  int turned_ = 0;
};

}  // namespace

std::shared_ptr<void> capture_wheel(std::function<void(bool, bool)> on_turn) {
  auto filter = std::make_shared<WheelFilter>(std::move(on_turn));
  if (QCoreApplication* application = QCoreApplication::instance()) application->installEventFilter(filter.get());
  return filter;
}
#else
std::shared_ptr<void> capture_wheel(std::function<void(bool, bool)> /*on_turn*/) { return nullptr; }
#endif

}  // namespace tomonest::app
