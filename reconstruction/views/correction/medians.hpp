// Order statistics of a table, for all of its columns at once. They use sorting networks, whose loops vectorise.
#pragma once

#include <opencv2/core.hpp>

namespace tomonest {

/// The median of each entry and `reach` on each side, in its row or in its column. The table is mirrored at its edges.
cv::Mat1f median_along_rows(const cv::Mat1f& table, int reach);
cv::Mat1f median_down_columns(const cv::Mat1f& table, int reach);

/// One row: the mean of each column's middle half.
cv::Mat1f middle_mean(const cv::Mat1f& table);

}  // namespace tomonest
