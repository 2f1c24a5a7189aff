#include "app/viewer/motion_chart.hpp"

#include "app/viewer/plots.hpp"

namespace tomonest::app {

cv::Mat3b draw_motion_chart(const ShiftRows& shifts, const cv::Mat3b& slices) {
  constexpr int kChartWidth = 560;
  constexpr int kLeastPlotHeight = 130;
  const std::vector<std::size_t> columns = used_columns(shifts);
  const int each = std::max(slices.rows / static_cast<int>(columns.size()), kLeastPlotHeight);
  cv::Mat3b picture =
      blank_picture(kChartWidth + slices.cols, std::max(each * static_cast<int>(columns.size()), slices.rows));
  slices.copyTo(picture(cv::Rect({kChartWidth, 0}, slices.size())));
  if (shifts.empty()) draw_text(picture, {kMargin, kLine}, "the scan shows no motion");
  for (int i = 0; !shifts.empty() && i < std::ssize(columns); ++i) {
    draw_by_view(picture(cv::Rect(kMargin, i * each, kChartWidth - kMargin, each)), column_of(shifts, columns[i]),
                 std::string(kShiftColumns[columns[i]]) + (columns[i] < 2 ? " in pixels" : ""));
  }
  return picture;
}

}  // namespace tomonest::app
