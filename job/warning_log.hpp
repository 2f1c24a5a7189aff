#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "reconstruction/core/observer.hpp"

namespace tomonest {

/// Passes warnings on, and keeps each different one. `caller` must outlive it.
class WarningLog {
 public:
  explicit WarningLog(const Observer& caller) : observer_(caller) {
    observer_.on_warning = [this, &caller](const std::string& message) {
      caller.warn(message);
      const std::scoped_lock lock(mutex_);
      if (std::find(warnings_.begin(), warnings_.end(), message) == warnings_.end()) warnings_.push_back(message);
    };
  }

  const Observer& observer() const { return observer_; }
  std::vector<std::string> warnings() const {
    const std::scoped_lock lock(mutex_);
    return warnings_;
  }

 private:
  Observer observer_;
  mutable std::mutex mutex_;
  std::vector<std::string> warnings_;
};

}  // namespace tomonest
