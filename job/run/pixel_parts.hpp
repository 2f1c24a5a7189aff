#pragma once

#include <array>

#include "reconstruction/core/store.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/scan.hpp"

namespace tomonest {

/// One ray a pixel would pass between voxels that are much smaller. So each pixel is cut into parts, which get a ray
/// each, and whose mean it holds.
class PixelParts {
 public:
  PixelParts(const Scan& scan, const Grid& grid);

  bool are_whole() const { return counts_ == std::array<Index, 2>{1, 1}; }
  /// Its pixels are the parts.
  const Scan& scan() const { return scan_; }
  /// Sets those of `views` that `parts` has.
  void join(const Store& parts, const Store& views) const;

 private:
  /// Along a row, and along a column.
  std::array<Index, 2> counts_{1, 1};
  Scan scan_;
};

}  // namespace tomonest
