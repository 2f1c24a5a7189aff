#include "app/viewer/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

namespace tomonest::app {
namespace {

constexpr double kFontScale = 0.45;

}  // namespace

cv::Mat3b blank_picture(int width, int height) {
  cv::Mat3b picture(height, width, cv::Vec3b(38, 32, 30));
  return picture;
}

void draw_text(cv::Mat3b& picture, cv::Point at, const std::string& text, int scale, const cv::Scalar& colour) {
  cv::putText(picture, text, at, cv::FONT_HERSHEY_SIMPLEX, kFontScale * scale, colour, scale, cv::LINE_AA);
}

int text_width(const std::string& text, int scale) {
  return cv::getTextSize(text, cv::FONT_HERSHEY_SIMPLEX, kFontScale * scale, scale, nullptr).width;
}

cv::Vec3b shade(float value, GreyRange greys) {
  if (!std::isfinite(value)) return {0, 0, 255};
  return cv::Vec3b::all(greys.grey_of(value));
}

LengthUnit LengthUnit::suiting(double length, const std::string& unit) {
  // What is printed as 1 counts as that.
  constexpr double kNearlyOne = 0.99995;
  if (unit != "mm" || length >= kNearlyOne || length == 0) return {.name = unit};
  return length * 1e3 >= kNearlyOne ? LengthUnit{.name = "um", .factor = 1e3} : LengthUnit{.name = "nm", .factor = 1e6};
}

std::string format_length(double length, const std::string& unit) {
  const LengthUnit shown = LengthUnit::suiting(std::abs(length), unit);
  return fmt::format("{:.4g} {}", length * shown.factor, shown.name);
}

void draw_scale_bar(cv::Mat3b panel, double units_per_pixel, const std::string& unit, int scale) {
  const double most = units_per_pixel * panel.cols / 4;
  const double decade = std::pow(10, std::floor(std::log10(most)));
  const double length = decade * (most >= 5 * decade ? 5 : most >= 2 * decade ? 2 : 1);
  const auto pixels = static_cast<int>(std::lround(length / units_per_pixel));
  const std::string label = format_length(length, unit);
  const auto from_corner = [&](int right, int up) { return cv::Point(right * scale, panel.rows - up * scale); };
  const int width = std::max(pixels, text_width(label, scale)) + 8 * scale;
  cv::rectangle(panel, cv::Rect(from_corner(4, 32), cv::Size(width, 28 * scale)), cv::Scalar(), cv::FILLED);
  cv::rectangle(panel, cv::Rect(from_corner(8, 11), cv::Size(pixels, 3 * scale)), cv::Scalar::all(255), cv::FILLED);
  draw_text(panel, from_corner(8, 17), label, scale);
}

int draw_grey_bar(cv::Mat3b& picture, cv::Point at, GreyRange greys, const std::string& unit, int scale) {
  const int width = 128 * scale;
  const int gap = 8 * scale;
  const std::string low = fmt::format("{:.4g}", greys.low);
  const std::string high = fmt::format("{:.4g} {}", greys.high, unit);
  const int left = at.x + text_width(low, scale) + gap;
  draw_text(picture, at, low, scale);
  for (int x = 0; x < width; ++x)
    cv::line(picture, {left + x, at.y - 11 * scale}, {left + x, at.y + scale},
             cv::Scalar::all(255.0 * x / (width - 1)));
  draw_text(picture, {left + width + gap, at.y}, high, scale);
  return left + width + gap + text_width(high, scale);
}

}  // namespace tomonest::app
