#include "app/viewer/qt_input.hpp"

#ifdef TOMONEST_HAS_QT
#include <QCoreApplication>
#include <QKeyEvent>
#include <QWheelEvent>
#endif

namespace tomonest::app {

#ifdef TOMONEST_HAS_QT
namespace {

class InputFilter : public QObject {
 public:
  explicit InputFilter(InputHandlers handlers) : handlers_(std::move(handlers)) {}

  bool eventFilter(QObject* /*receiver*/, QEvent* event) override {
    if (event->type() == QEvent::KeyPress) {
      const auto* key = static_cast<const QKeyEvent*>(event);
      handlers_.on_key(key->text().isEmpty() ? static_cast<int>(key->nativeVirtualKey()) : key->text().at(0).unicode());
      return true;
    }
    if (event->type() != QEvent::Wheel) return false;
    const auto* wheel = static_cast<const QWheelEvent*>(event);
    // A touchpad sends a notch in many small parts.
    for (turned_ += wheel->angleDelta().y(); std::abs(turned_) >= kNotch; turned_ -= turned_ > 0 ? kNotch : -kNotch) {
      handlers_.on_wheel(turned_ > 0, wheel->modifiers().testFlag(Qt::ControlModifier));
    }
    return true;
  }

 private:
  static constexpr int kNotch = QWheelEvent::DefaultDeltasPerStep;

  InputHandlers handlers_;
  int turned_ = 0;
};

}  // namespace

std::shared_ptr<void> capture_input(const InputHandlers& handlers) {
  auto filter = std::make_shared<InputFilter>(handlers);
  if (QCoreApplication* application = QCoreApplication::instance()) application->installEventFilter(filter.get());
  return filter;
}
#else
std::shared_ptr<void> capture_input(const InputHandlers& /*handlers*/) { return nullptr; }
#endif

}  // namespace tomonest::app
