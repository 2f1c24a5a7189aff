#pragma once

#include <functional>
#include <memory>

namespace tomonest::app {

/// OpenCV's Qt window zooms its own view on every turn of the wheel, and has no switch for that. Until the result is
/// destroyed, this takes wheel events away from it and calls on_turn(forward, with_control).
/// With any other window library it does nothing.
std::shared_ptr<void> capture_wheel(std::function<void(bool, bool)> on_turn);

}  // namespace tomonest::app
