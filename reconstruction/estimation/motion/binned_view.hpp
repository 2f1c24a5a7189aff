#pragma once

#include <array>
#include <opencv2/core.hpp>

#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest::motion {

/// Pixels of the full detector from one sample to the next: along a row, and down a column.
using Pitch = std::array<double, 2>;

/// Line integrals of one view, or of a window of it. They are so smooth that they can be shifted by any part of a
/// sample.
struct BinnedView {
  Index view = 0;
  /// It has a row for each column. Its values are in shares of the scan's peak.
  cv::Mat1f values;
  /// Where sample (0, 0) lies on the full detector.
  std::array<double, 2> first{};
  Pitch pitch{};

  int count(int axis) const { return axis == 0 ? values.rows : values.cols; }
  /// The pixel that lies this share of the way from its first edge to its last.
  double pixel(int axis, double share) const { return first[axis] + (share * count(axis) - 0.5) * pitch[axis]; }
};

/// `window` is in the pixels of `scan.binned()`.
BinnedView read_binned(const PreparedScan& scan, Index view, PixelRegion window, Pitch pitch);

BinnedView coarsened(const BinnedView& fine, Pitch pitch);

}  // namespace tomonest::motion
