#pragma once

#include <memory>

#include "reconstruction/pipeline/backend.hpp"

namespace tomonest::cpu {

std::unique_ptr<Backend> make_backend(const Workload& work);

}  // namespace tomonest::cpu
