#pragma once

#include "io/config/config.hpp"
#include "io/guard/guard.hpp"
#include "reconstruction/methods/knowledge.hpp"

namespace tomonest {

/// Opens the start and the support, and reads their headers. Null if the config has neither.
std::shared_ptr<const Knowledge> open_knowledge(const io::Config& config, io::Guard& guard);

}  // namespace tomonest
