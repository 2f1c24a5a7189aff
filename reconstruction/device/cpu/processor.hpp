#pragma once

#include <string>

#include "reconstruction/device/processor.hpp"

namespace tomonest::cpu {

/// All of the host's threads.
std::unique_ptr<Processor> make_processor();

/// The vector instructions that were chosen for this processor.
std::string instruction_set();

}  // namespace tomonest::cpu
