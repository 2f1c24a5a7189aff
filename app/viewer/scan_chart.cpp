#include "app/viewer/scan_chart.hpp"

#include <fmt/format.h>

#include <opencv2/imgproc.hpp>
#include <set>

#include "app/viewer/drawing.hpp"

namespace tomonest::app {
namespace {

constexpr int kHeight = 720;
constexpr int kSinogramWidth = 512;
constexpr int kPlotWidth = 320;
constexpr int kLabelWidth = 64;
constexpr int kMarkWidth = 8;

/// The middle of a view's line.
int height_of(Index view, Index views) { return static_cast<int>((2 * view + 1) * kHeight / (2 * views)); }

GreyRange draw_sinogram(cv::Mat3b area, const Inspection& inspection) {
  const GreyRange greys = robust_range(inspection.sinogram);
  cv::Mat3b shaded(static_cast<int>(inspection.levels.size()), static_cast<int>(inspection.sinogram_width));
  std::transform(inspection.sinogram.begin(), inspection.sinogram.end(), shaded.begin(),
                 [&](float value) { return shade(value, greys); });
  cv::resize(shaded, area, area.size(), 0, 0, shaded.rows > kHeight ? cv::INTER_AREA : cv::INTER_NEAREST);
  return greys;
}

/// Returns the levels at the plot's left and right ends. They span at least 2%, so that a steady scan looks steady.
GreyRange draw_levels(cv::Mat3b area, const Series& levels) {
  const auto [low, high] = std::minmax_element(levels.begin(), levels.end());
  const double middle = (*low + *high) / 2;
  const double reach = std::max({0.55 * (*high - *low), 0.01 * std::abs(middle), 1e-30});
  area = plot_ground();
  std::vector<cv::Point> line;
  for (Index view = 0; view < std::ssize(levels); ++view) {
    line.emplace_back(static_cast<int>((1 + (levels[view] - middle) / reach) * kPlotWidth / 2),
                      height_of(view, std::ssize(levels)));
  }
  cv::polylines(area, line, false, curve_colour(), 1, cv::LINE_AA);
  return {middle - reach, middle + reach};
}

}  // namespace

cv::Mat3b draw_scan_chart(const Inspection& inspection, const ProjectionSource& source, Values values) {
  const Index views = std::ssize(inspection.levels);
  const cv::Rect sinogram(kMargin + kLabelWidth, kLine + kMargin, kSinogramWidth, kHeight);
  const cv::Rect plot(sinogram.br().x + kMarkWidth + kMargin, sinogram.y, kPlotWidth, kHeight);
  const auto lines = static_cast<int>(std::max<std::size_t>(inspection.findings.size(), 1));
  cv::Mat3b picture = blank_picture(plot.br().x + kMargin, plot.br().y + (lines + 1) * kLine + 2 * kMargin);

  const int below = plot.br().y + kLine;
  draw_text(picture, {kMargin, kLine}, "view");
  draw_text(picture, {sinogram.x, kLine}, fmt::format("line integrals at row {}", inspection.sinogram_row));
  draw_grey_bar(picture, {sinogram.x, below}, draw_sinogram(picture(sinogram), inspection), "");
  draw_text(picture, {plot.x, kLine}, values == Values::intensity ? "mean transmission" : "mean line integral");
  const GreyRange ends = draw_levels(picture(plot), inspection.levels);
  draw_text(picture, {plot.x, below}, fmt::format("{:.4g}", ends.low));
  draw_text(picture, {plot.br().x - kLabelWidth, below}, fmt::format("{:>7.4g}", ends.high));
  for (const Index view : spread_views(views, 12)) {
    const int y = sinogram.y + height_of(view, views);
    draw_text(picture, {kMargin, y + 5}, std::to_string(source.number_of(view)));
    cv::line(picture, {sinogram.x - 6, y}, {sinogram.x - 1, y}, cv::Scalar::all(235));
  }

  std::set<Index> marked;
  int y = below + kMargin;
  for (const Finding& finding : inspection.findings) {
    marked.insert(finding.views.begin(), finding.views.end());
    const std::string where = finding.views.empty() ? "" : ": " + name_numbers("view", finding.views);
    draw_text(picture, {sinogram.x, y += kLine}, name_of(finding.kind) + where);
  }
  if (inspection.findings.empty()) draw_text(picture, {sinogram.x, y + kLine}, "no findings");
  for (Index view = 0; view < views; ++view) {
    if (!marked.contains(source.number_of(view))) continue;
    const int height = std::max(static_cast<int>(ceil_div(kHeight, views)), 2);
    const cv::Rect mark(sinogram.br().x + kMargin / 2, sinogram.y + height_of(view, views) - height / 2, kMarkWidth,
                        height);
    cv::rectangle(picture, mark, {60, 60, 255}, cv::FILLED);
  }
  return picture;
}

}  // namespace tomonest::app
