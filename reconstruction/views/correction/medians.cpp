#include <algorithm>

#include "reconstruction/views/correction/row_stripes.hpp"

namespace tomonest {
namespace {

void order(float* __restrict low, float* __restrict high, int count) {
  for (int i = 0; i < count; ++i) {
    const float first = low[i];
    const float second = high[i];
    low[i] = first < second ? first : second;
    high[i] = first > second ? first : second;
  }
}

/// Batcher's merge exchange, as in Knuth's algorithm 5.2.2 M.
[[gnu::target_clones("avx512f", "avx2", "default")]] void sort_columns(cv::Mat1f& table) {
  int top = 1;
  while (2 * top < table.rows) top *= 2;
  for (int p = top; p > 0; p /= 2) {
    for (int q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
      for (int i = 0; i + d < table.rows; ++i) {
        if ((i & p) == r) order(table[i], table[i + d], table.cols);
      }
    }
  }
}

/// window(row, i) is the start of the `i`th of the entries that a row's medians are taken over.
template <class Window>
cv::Mat1f medians(cv::Size size, int reach, const Window& window) {
  cv::Mat1f result(size);
  cv::Mat1f sorted(2 * reach + 1, size.width);
  for (int row = 0; row < size.height; ++row) {
    for (int i = 0; i < sorted.rows; ++i) std::copy_n(window(row, i), size.width, sorted[i]);
    sort_columns(sorted);
    std::copy_n(sorted[reach], size.width, result[row]);
  }
  return result;
}

}  // namespace

cv::Mat1f median_along_rows(const cv::Mat1f& table, int reach) {
  cv::Mat1f padded;
  cv::copyMakeBorder(table, padded, 0, 0, reach, reach, cv::BORDER_REFLECT_101 | cv::BORDER_ISOLATED);
  return medians(table.size(), reach, [&](int row, int i) { return padded[row] + i; });
}

cv::Mat1f median_down_columns(const cv::Mat1f& table, int reach) {
  return medians(table.size(), reach, [&](int row, int i) {
    return table[cv::borderInterpolate(row + i - reach, table.rows, cv::BORDER_REFLECT_101)];
  });
}

cv::Mat1f middle_mean(const cv::Mat1f& table) {
  cv::Mat1f sorted = table.clone();
  sort_columns(sorted);
  cv::Mat1f mean;
  cv::reduce(sorted.rowRange(table.rows / 4, table.rows - table.rows / 4), mean, 0, cv::REDUCE_AVG);
  return mean;
}

}  // namespace tomonest
