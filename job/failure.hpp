#pragma once

#include "reconstruction/core/error.hpp"

namespace tomonest {

inline constexpr int kBadInput = 2;
inline constexpr int kMachineFailed = 3;

struct Failure {
  int exit_code = 0;
  std::string message;
};

/// Of the exception that is being handled. An Interrupted is no failure, and is thrown again.
inline Failure current_failure() {
  try {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const InputError& error) {
    return {.exit_code = kBadInput, .message = error.what()};
  } catch (const std::bad_alloc&) {
    return {.exit_code = kMachineFailed, .message = "out of host memory"};
  } catch (const std::exception& error) {
    return {.exit_code = kMachineFailed, .message = error.what()};
  }
}

}  // namespace tomonest
