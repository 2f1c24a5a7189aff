#pragma once

#include <opencv2/core.hpp>

// A sinogram here has one row for each period of a scan: the mean line integrals of one detector row.
namespace tomonest {

/// From each column to the next.
cv::Mat1f steps_of(const cv::Mat1f& table);

/// One row, up to a constant: what a sinogram has in most of its periods. It is the sum of the steps' middle means, so
/// a feature that passes through a column adds little.
cv::Mat1f lasting_profile(const cv::Mat1f& sinogram);

/// The standard deviation of numbers around zero, from their median size.
float robust_size(std::vector<float> values);

/// One row: the weak stripes that all pixels have. `edges` marks the columns where the sample itself stands still, and
/// no difference under `least` counts as one.
cv::Mat1f fine_stripes(const cv::Mat1f& sinogram, cv::Mat1b edges, float least);

}  // namespace tomonest
