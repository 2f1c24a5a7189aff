#include "app/viewer/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

namespace tomonest::app {
namespace {

constexpr double kFontScale = 0.45;

int text_width(const std::string& text) {
  return cv::getTextSize(text, cv::FONT_HERSHEY_SIMPLEX, kFontScale, 1, nullptr).width;
}

}  // namespace

cv::Mat3b blank_picture(int width, int height) {
  cv::Mat3b picture(height, width, cv::Vec3b(38, 32, 30));
  return picture;
}

void draw_text(cv::Mat3b& picture, cv::Point at, const std::string& text) {
  cv::putText(picture, text, at, cv::FONT_HERSHEY_SIMPLEX, kFontScale, {235, 235, 235}, 1, cv::LINE_AA);
}

cv::Vec3b shade(float value, GreyRange greys) {
  if (!std::isfinite(value)) return {0, 0, 255};
  return cv::Vec3b::all(greys.grey_of(value));
}

void draw_scale_bar(cv::Mat3b panel, double units_per_pixel, const std::string& unit) {
  const double most = units_per_pixel * panel.cols / 4;
  const double decade = std::pow(10, std::floor(std::log10(most)));
  const double length = decade * (most >= 5 * decade ? 5 : most >= 2 * decade ? 2 : 1);
  const auto pixels = static_cast<int>(std::lround(length / units_per_pixel));
  const std::string label = fmt::format("{:g} {}", length, unit);
  cv::rectangle(panel, cv::Rect(4, panel.rows - 32, std::max(pixels, text_width(label)) + 8, 28), cv::Scalar(),
                cv::FILLED);
  cv::rectangle(panel, cv::Rect(8, panel.rows - 11, pixels, 3), cv::Scalar::all(255), cv::FILLED);
  draw_text(panel, {8, panel.rows - 17}, label);
}

int draw_grey_bar(cv::Mat3b& picture, cv::Point at, GreyRange greys, const std::string& unit) {
  constexpr int kWidth = 160;
  const std::string low = fmt::format("{:.4g}", greys.low);
  const std::string high = fmt::format("{:.4g} {}", greys.high, unit);
  const int left = at.x + text_width(low) + 8;
  draw_text(picture, at, low);
  for (int x = 0; x < kWidth; ++x)
    cv::line(picture, {left + x, at.y - 11}, {left + x, at.y + 1}, cv::Scalar::all(255.0 * x / (kWidth - 1)));
  draw_text(picture, {left + kWidth + 8, at.y}, high);
  return left + kWidth + 8 + text_width(high);
}

}  // namespace tomonest::app
