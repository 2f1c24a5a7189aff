#pragma once

#include <string>

#include "reconstruction/device/operations.hpp"

namespace tomonest::cpu {

/// On all threads.
Totals apply_operation(const Operation& operation, const Block& block);

/// The vector instructions that were chosen for this processor.
std::string instruction_set();

}  // namespace tomonest::cpu
