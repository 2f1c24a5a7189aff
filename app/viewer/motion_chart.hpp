#pragma once

#include <opencv2/core.hpp>

#include "reconstruction/geometry/shift_rows.hpp"

namespace tomonest::app {

/// A plot of each column of `shifts` against the view, to the left of a picture of slices.
cv::Mat3b draw_motion_chart(const ShiftRows& shifts, const cv::Mat3b& slices);

}  // namespace tomonest::app
