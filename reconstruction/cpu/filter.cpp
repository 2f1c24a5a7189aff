#include "reconstruction/cpu/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <opencv2/core.hpp>

namespace tomonest::cpu {
namespace {

void convolve(cv::Mat2f& pairs, const std::vector<float>& response) {
  cv::dft(pairs, pairs, cv::DFT_ROWS);
  for (int pair = 0; pair < pairs.rows; ++pair) {
    cv::Vec2f* spectrum = pairs[pair];
    for (int i = 0; i < pairs.cols; ++i) spectrum[i] *= response[i];
  }
  cv::dft(pairs, pairs, cv::DFT_ROWS | cv::DFT_INVERSE);
}

}  // namespace

Index filter_view(const Problem& problem, const RawRows& raw, Index view, Range window, Range counted, float* out) {
  const RowRules rules = problem.rules(HostAddress{});
  const ViewLayout layout{rules.filtered_columns, window.size()};
  cv::Mat2f buffer(kFilterRows / 2, rules.length);
  Index repaired = 0;
  for (Index first = 0; first < window.size(); first += kFilterRows) {
    // Two rows travel as the real and the imaginary part of one.
    const auto rows = static_cast<int>(std::min<Index>(kFilterRows, window.size() - first));
    cv::Mat2f pairs = buffer.rowRange(0, rows / 2);
    raw.visit(rules.pixels, [&](const auto& image) {
      for (int r = 0; r < rows; ++r) {
        const auto row = static_cast<int>(window.begin + first + r);
        cv::Vec2f* pair = pairs[r / 2];
        int repairs = 0;
        for (int i = 0; i < rules.length; ++i) pair[i][r % 2] = rules.input(image, view, i, row, repairs);
        if (counted.contains(row)) repaired += repairs;
      }
    });
    if (!problem.response.empty()) convolve(pairs, problem.response);
    if (!cv::checkRange(pairs)) {
      throw InputError(fmt::format("view {} holds values too large to filter; check it for corrupt pixels", view));
    }
    for (int column = 0; column < rules.filtered_columns; ++column) {
      float* target = out + layout.offset(column, first);
      const int position = rules.output_position(column);
      for (int r = 0; r < rows; ++r) target[r] = pairs(r / 2, position)[r % 2];
    }
  }
  return repaired;
}

}  // namespace tomonest::cpu
