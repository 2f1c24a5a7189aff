#include "app/viewer/plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

namespace tomonest::app {
namespace {

/// Returns the part that is left for the plot.
cv::Mat3b frame_plot(cv::Mat3b& area, const std::string& title, const std::string& left, const std::string& right,
                     int scale) {
  const int line = kLine * scale;
  const int baseline = area.rows - 6 * scale;
  draw_text(area, {0, line - 7 * scale}, title, scale);
  draw_text(area, {0, baseline}, left, scale);
  draw_text(area, {area.cols - text_width(right, scale), baseline}, right, scale);
  cv::Mat3b plot = area.rowRange(line, area.rows - line);
  plot = plot_ground();
  return plot;
}

/// The pixel, of `pixels`, at which `value` lies in `span`, or the nearest.
int pixel_at(double value, GreyRange span, int pixels) {
  return static_cast<int>(
      std::lround(std::clamp((value - span.low) / (span.high - span.low), 0.0, 1.0) * (pixels - 1)));
}

}  // namespace

void draw_histogram(cv::Mat3b area, const Histogram& histogram, const std::string& unit, std::optional<GreyRange> greys,
                    int scale) {
  const std::vector<Index>& counts = histogram.counts;
  const Index most = *std::ranges::max_element(counts);
  const std::string title =
      greys ? "drag to set black and white" : fmt::format("voxels in a bin, on a log scale up to {}", most);
  cv::Mat3b plot = frame_plot(area, title, fmt::format("{:.4g}", histogram.span.low),
                              fmt::format("{:.4g} {}", histogram.span.high, unit), scale);
  const GreyRange heights{0, std::log1p(std::max<double>(static_cast<double>(most), 1))};
  for (int x = 0; x < plot.cols; ++x) {
    const Range bins = share_of({0, std::ssize(counts)}, x, plot.cols);
    const Index count =
        *std::max_element(counts.begin() + bins.begin, counts.begin() + std::max(bins.end, bins.begin + 1));
    const int top = plot.rows - 1 - pixel_at(std::log1p(count), heights, plot.rows);
    if (count > 0) cv::line(plot, {x, top}, {x, plot.rows}, curve_colour());
  }
  if (!greys) return;
  for (const double end : {greys->low, greys->high}) {
    const int x = pixel_at(end, histogram.span, plot.cols);
    cv::line(plot, {x, 0}, {x, plot.rows}, mark_colour(), 2 * scale);
  }
}

void draw_profile(cv::Mat3b area, const Profile& profile, const std::string& unit, const std::string& length_unit,
                  int scale) {
  const Summary summary = summary_of(profile.values);
  const GreyRange values = spanning(summary.range.low, summary.range.high);
  const GreyRange along{0, profile.length};
  cv::Mat3b plot = frame_plot(area, fmt::format("profile, from {:.4g} to {:.4g} {}", values.low, values.high, unit),
                              "0", format_length(profile.length, length_unit), scale);
  const auto point = [&](Index sample) {
    return cv::Point(pixel_at(profile.distance(static_cast<double>(sample)), along, plot.cols),
                     plot.rows - 1 - pixel_at(profile.values[sample], values, plot.rows));
  };
  if (const auto edges = profile.half_maximum()) {
    for (const double edge : {edges->first, edges->second}) {
      const int x = pixel_at(edge, along, plot.cols);
      cv::line(plot, {x, 0}, {x, plot.rows}, mark_colour(), scale);
    }
  }
  for (Index i = 1; i < std::ssize(profile.values); ++i) {
    if (std::isfinite(profile.values[i - 1]) && std::isfinite(profile.values[i]))
      cv::line(plot, point(i - 1), point(i), curve_colour(), scale, cv::LINE_AA);
  }
}

void draw_by_view(cv::Mat3b area, const std::vector<double>& values, const std::string& name) {
  const auto [least, most] = std::ranges::minmax(values);
  const GreyRange heights = spanning(least, most);
  const GreyRange views{0, static_cast<double>(values.size() - 1)};
  cv::Mat3b plot = frame_plot(area, fmt::format("{}, from {:.3g} to {:.3g}", name, least, most), "view 0",
                              std::to_string(values.size() - 1), 1);
  for (std::size_t view = 0; view < values.size(); ++view) {
    const cv::Point dot(pixel_at(static_cast<double>(view), views, plot.cols),
                        plot.rows - 1 - pixel_at(values[view], heights, plot.rows));
    cv::circle(plot, dot, 1, curve_colour(), cv::FILLED, cv::LINE_AA);
  }
}

}  // namespace tomonest::app
