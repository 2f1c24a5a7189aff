#pragma once

#include <opencv2/core.hpp>
#include <string>

#include "app/viewer/scene.hpp"

// The parts that all pictures share. Pictures are BGR, as OpenCV's window wants them.
namespace tomonest::app {

inline constexpr int kMargin = 12;
inline constexpr int kLine = 22;

cv::Mat3b blank_picture(int width, int height);
/// `at` is the left end of the baseline. Characters that the font lacks become '?'.
void draw_text(cv::Mat3b& picture, cv::Point at, const std::string& text);
/// Values that are not finite are red.
cv::Vec3b shade(float value, GreyRange greys);
/// In the lower left corner of `panel`: a round length of about a fifth of its width.
void draw_scale_bar(cv::Mat3b panel, double units_per_pixel, const std::string& unit);
/// Returns its right end.
int draw_grey_bar(cv::Mat3b& picture, cv::Point at, GreyRange greys, const std::string& unit);

}  // namespace tomonest::app
