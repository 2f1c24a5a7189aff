#pragma once

#include "io/config/document.hpp"
#include "io/json.hpp"
#include "reconstruction/core/observer.hpp"

namespace tomonest {

/// The arguments of `batch`, which docs/batch.md describes.
struct Batch {
  io::Document config;
  std::vector<fs::path> scans;
  fs::path folder;
  Index views_each = 0;
  bool one_range = false;
  bool strict = false;
  bool force = false;
};

/// A scan's failure is only noted in the report, which is returned and saved. Faults that all scans share are thrown.
Json run_batch(const Batch& batch, const Observer& observer);

}  // namespace tomonest
