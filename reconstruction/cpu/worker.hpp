#pragma once

#include <memory>

#include "reconstruction/interfaces/traffic.hpp"
#include "reconstruction/interfaces/worker.hpp"

namespace tomonest::cpu {

std::unique_ptr<Worker> make_worker(const Traffic& traffic);

}  // namespace tomonest::cpu
