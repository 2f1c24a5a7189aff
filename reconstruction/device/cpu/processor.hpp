#pragma once

#include "reconstruction/device/processor.hpp"

namespace tomonest::cpu {

/// All of the host's threads.
std::unique_ptr<Processor> make_processor();

}  // namespace tomonest::cpu
