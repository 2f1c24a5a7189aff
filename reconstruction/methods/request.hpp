#pragma once

#include <array>
#include <optional>

#include "reconstruction/core/settings.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/correction/corrections.hpp"

namespace tomonest {

/// What is not given follows from the scan: the field of view, one pixel at the axis, and the origin.
struct GridRequest {
  std::optional<std::array<Index, 3>> size;
  std::optional<Vec3> voxel_mm;
  Vec3 center_mm;
  /// `center_mm` was given. A z of 0 that was not gives way to the middle of what a helix sees.
  bool has_center = false;
};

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
