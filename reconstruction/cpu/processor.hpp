#pragma once

#include "reconstruction/interfaces/processor.hpp"

namespace tomonest::cpu {

/// All of the host's threads.
std::unique_ptr<Processor> make_processor();

}  // namespace tomonest::cpu
