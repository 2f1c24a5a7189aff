#include "reconstruction/views/correction/pixel.hpp"

#include <string_view>
#include <vector>

namespace tomonest {

void CorrectedView::stored_row(Range columns, Index row, float* out) const {
  raw_.read(columns.shifted(row * rules_.pitch - raw_start_), out);
}

void CorrectedView::counts_row(Range columns, Index row, float* __restrict out) const {
  stored_row(columns, row, out);
  const Index first = row * rules_.pitch + columns.begin;
  for (Index c = 0; rules_.dark != nullptr && c < columns.size(); ++c) out[c] -= rules_.dark[first + c];
}

void CorrectedView::normalized_row(Range columns, Index row, float* __restrict out) const {
  counts_row(columns, row, out);
  const Index first = row * rules_.pitch + columns.begin;
  const Index count = columns.size();
  for (Index c = 0; rules_.gain != nullptr && c < count; ++c) out[c] *= rules_.gain[first + c];
  for (Index c = 0; drift_ != nullptr && c < count; ++c) out[c] *= drift_gain(first + c);
  for (Index c = 0; c < count; ++c) out[c] = out[c] * view_gain_ - view_offset_;
}

void CorrectedView::binned_row(int row, float* __restrict out, int& repairs) const {
  const int columns = rules_.columns;
  const bool despeckles = rules_.outlier_reach > 0;
  if (rules_.binning > 1 || (despeckles && rules_.spots == Spots::any)) {
    for (int c = 0; c < columns; ++c) out[c] = binned(c, row, repairs);
    return;
  }
  // Loops that vectorise mark the few pixels that may need more than their dark and their flat.
  const Range crop{rules_.first_column, rules_.end_column};
  std::vector<char> marks(columns);
  char* __restrict marked = marks.data();
  if (const float least = rules_.least_counts; least > 0) {
    counts_row(crop, rules_.first_row + row, out);
    for (int c = 0; c < columns; ++c) marked[c] = static_cast<char>(out[c] < least);
  }
  normalized_row(crop, rules_.first_row + row, out);
  const float lowest = lowest_sound();
  for (int c = 0; c < columns; ++c)
    marked[c] =
        static_cast<char>(marked[c] | static_cast<int>(!(out[c] > lowest)) | static_cast<int>(!(out[c] < kHuge)));
  if (const float threshold = rules_.outlier_threshold; despeckles) {
    for (int c = 1; c + 1 < columns; ++c) {
      marked[c] = static_cast<char>(marked[c] | static_cast<int>(std::abs(out[c] - out[c - 1]) > threshold) |
                                    static_cast<int>(std::abs(out[c] - out[c + 1]) > threshold));
    }
    marked[0] = marked[columns - 1] = 1;
  }
  const std::string_view all(marked, columns);
  for (std::size_t c = all.find(1); c != std::string_view::npos; c = all.find(1, c + 1))
    out[c] = binned(static_cast<int>(c), row, repairs);
}

void CorrectedView::line_integrals(int row, float* __restrict out, int& repairs) const {
  binned_row(row, out, repairs);
  for (int c = 0; c < rules_.columns; ++c) out[c] = line_integral_of(out[c], c, row);
}

}  // namespace tomonest
