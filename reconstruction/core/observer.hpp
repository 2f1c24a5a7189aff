#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "reconstruction/core/error.hpp"

namespace tomonest {

/// A job's line to its caller. Every member is optional, and may be called from any thread.
struct Observer {
  std::function<void(const std::string&)> on_warning;
  /// Gets the share of the work that is done, from 0 to 1.
  std::function<void(double)> on_progress;
  std::function<bool()> should_stop;
  /// Gets a few words to show beside the progress, until the next come.
  std::function<void(const std::string&)> on_status = nullptr;

  void warn(const std::string& message) const {
    if (on_warning) on_warning(message);
  }
  void progress(double done, double all = 1) const {
    if (on_progress) on_progress(done / all);
  }
  void check_stop() const {
    if (should_stop && should_stop()) throw Interrupted();
  }
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tomonest
