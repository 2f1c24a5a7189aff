#include "reconstruction/views/correction/pixel.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

namespace tomonest {
namespace {

/// Marks the values that are not within `limits`, or that differ from a neighbour by over `step`.
[[gnu::target_clones("avx2", "default")]] void mark_unusual(const float* __restrict values, int count,
                                                            std::array<float, 2> limits, float step,
                                                            char* __restrict marks) {
  const auto is_unusual = [=](float before, float value, float after) {
    return static_cast<char>(static_cast<int>(!(value > limits[0])) | static_cast<int>(!(value < limits[1])) |
                             static_cast<int>(std::abs(value - before) > step) |
                             static_cast<int>(std::abs(value - after) > step));
  };
  for (int c = 1; c + 1 < count; ++c)
    marks[c] = static_cast<char>(marks[c] | is_unusual(values[c - 1], values[c], values[c + 1]));
  for (const int c : {0, count - 1}) {
    if (count == 1 || is_unusual(values[std::max(c - 1, 0)], values[c], values[std::min(c + 1, count - 1)]) != 0)
      marks[c] = 1;
  }
}

}  // namespace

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
  mark_unusual(out, columns, {lowest_sound(), kHuge}, despeckles ? rules_.outlier_threshold : INFINITY, marked);
  const std::string_view all(marked, columns);
  for (std::size_t c = all.find(1); c != std::string_view::npos; c = all.find(1, c + 1))
    out[c] = binned(static_cast<int>(c), row, repairs);
}

void CorrectedView::line_integrals(int row, float* __restrict out, int& repairs) const {
  binned_row(row, out, repairs);
  for (int c = 0; c < rules_.columns; ++c) out[c] = line_integral_of(out[c], c, row);
}

}  // namespace tomonest
