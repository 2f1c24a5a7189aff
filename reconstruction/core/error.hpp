#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace tomonest {

/// The request or its data is wrong, and would be wrong on any machine.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(std::string key, const std::string& message) : std::runtime_error(message), key_(std::move(key)) {}

  /// The config key to change, as in "projections.crop". Empty if the fault lies elsewhere, such as in a file.
  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// A device, the memory or a disk failed. The same request may succeed later.
class MachineError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller asked the job to stop.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace tomonest
