#pragma once

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// In bytes. All that a CPU holds counts as `host`.
struct Memory {
  Index host = 0;
  Index gpu = 0;

  bool within(Memory other) const { return host <= other.host && gpu <= other.gpu; }
  Memory operator-(Memory other) const { return {host - other.host, gpu - other.gpu}; }

  Memory& operator+=(Memory other) {
    host += other.host;
    gpu += other.gpu;
    return *this;
  }
};

}  // namespace tomonest
