#pragma once

#include <functional>
#include <memory>

namespace tomonest::app {

struct InputHandlers {
  /// A character, or X11's symbol for any other key.
  std::function<void(int key)> on_key;
  std::function<void(bool forward, bool with_control)> on_wheel;
};

/// OpenCV's Qt window zooms its own view on every turn of the wheel, and keeps only the last of several quick keys.
/// Until the result is destroyed, this takes both kinds of event away from it. With any other window library it does
/// nothing.
std::shared_ptr<void> capture_input(const InputHandlers& handlers);

}  // namespace tomonest::app
