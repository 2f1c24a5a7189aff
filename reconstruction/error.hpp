#pragma once

#include <stdexcept>

namespace tomonest {

/// The request or its data is wrong, and would be wrong on any machine.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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
