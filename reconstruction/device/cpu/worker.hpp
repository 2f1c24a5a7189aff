#pragma once

#include <memory>

#include "reconstruction/device/traffic.hpp"
#include "reconstruction/device/worker.hpp"

namespace tomonest::cpu {

std::unique_ptr<Worker> make_worker(const Traffic& traffic);

}  // namespace tomonest::cpu
