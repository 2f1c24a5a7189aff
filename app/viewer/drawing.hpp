#pragma once

#include <opencv2/core.hpp>
#include <string>

#include "volume/greys.hpp"

// The parts that all pictures share. Pictures are BGR. A `scale` enlarges text and lines, for pictures of many pixels.
namespace tomonest::app {

inline constexpr int kMargin = 12;
inline constexpr int kLine = 22;

inline cv::Scalar text_colour() { return cv::Scalar::all(235); }
/// Of what the user has put into a picture.
inline cv::Scalar mark_colour() { return {60, 200, 255}; }
inline cv::Scalar curve_colour() { return {255, 200, 110}; }
inline cv::Vec3b plot_ground() { return {20, 16, 14}; }

cv::Mat3b blank_picture(int width, int height);
/// `at` is the left end of the baseline. Characters that the font lacks become '?'.
void draw_text(cv::Mat3b& picture, cv::Point at, const std::string& text, int scale = 1,
               const cv::Scalar& colour = text_colour());
int text_width(const std::string& text, int scale = 1);
/// Values that are not finite are red.
cv::Vec3b shade(float value, GreyRange greys);

struct LengthUnit {
  std::string name;
  /// How many of it make one of the unit that lengths come in.
  double factor = 1;

  /// If `unit` is "mm", the largest of mm, um and nm in which `length` is 1 or more. Otherwise `unit` itself.
  static LengthUnit suiting(double length, const std::string& unit);
};

/// As in "250 um".
std::string format_length(double length, const std::string& unit);

/// In the lower left corner of `panel`: a round length of about a fifth of its width.
void draw_scale_bar(cv::Mat3b panel, double units_per_pixel, const std::string& unit, int scale = 1);
/// Returns its right end.
int draw_grey_bar(cv::Mat3b& picture, cv::Point at, GreyRange greys, const std::string& unit, int scale = 1);

}  // namespace tomonest::app
