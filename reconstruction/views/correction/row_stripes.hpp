#pragma once

#include <opencv2/core.hpp>

namespace tomonest {

/// The stripes of one detector row. A pixel's line integral p is too large by `slopes * p + offsets`.
struct RowStripes {
  /// One row for each period. NaN where a pixel is of no use.
  cv::Mat1f offsets;
  cv::Mat1f slopes;
};

/// `sinogram` has the row's mean line integrals in each period, and `unrest` each pixel's mean change from one view to
/// the next. The axis crosses the row at column `axis`. See docs/mathematics.md.
RowStripes find_row_stripes(const cv::Mat1f& sinogram, const cv::Mat1f& unrest, double axis);

}  // namespace tomonest
