#pragma once

#include "reconstruction/core/settings.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/correction/corrections.hpp"

namespace tomonest {

/// A reconstruction, as a caller states it.
struct Request {
  /// For the full detector, before any crop or binning.
  Scan scan;
  GridRequest grid;
  Corrections corrections;
  Settings settings;
};

/// The grid that the request will be reconstructed on. It reads no pixel.
Grid resolve_grid(const Request& request);

}  // namespace tomonest
