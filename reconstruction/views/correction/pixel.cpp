#include "reconstruction/views/correction/pixel.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

namespace tomonest {
namespace {

[[gnu::target_clones("avx2", "default")]] void rescale(float* values, Index count, float gain, float offset) {
  for (Index c = 0; c < count; ++c) values[c] = values[c] * gain - offset;
}

/// Marks the values that are not within `limits`, or that lie over `rise` above a neighbour or over `fall` below one.
[[gnu::target_clones("arch=x86-64-v4", "avx2", "default")]] void mark_unusual(const float* __restrict values, int count,
                                                                              std::array<float, 2> limits, float rise,
                                                                              float fall, char* __restrict marks) {
  const auto departs = [=](float step) { return static_cast<int>(step > rise) | static_cast<int>(step < -fall); };
  const auto is_unusual = [=](float before, float value, float after) {
    return static_cast<char>(static_cast<int>(!(value > limits[0])) | static_cast<int>(!(value < limits[1])) |
                             departs(value - before) | departs(value - after));
  };
  for (int c = 1; c + 1 < count; ++c)
    marks[c] = static_cast<char>(marks[c] | is_unusual(values[c - 1], values[c], values[c + 1]));
  for (const int c : {0, count - 1}) {
    if (count == 1 || is_unusual(values[std::max(c - 1, 0)], values[c], values[std::min(c + 1, count - 1)]) != 0)
      marks[c] = 1;
  }
}

/// Marks the values that are not within `step` of the `others`, and those whose other is not within `limits`.
[[gnu::target_clones("avx2", "default")]] void mark_unlike(const float* __restrict values,
                                                           const float* __restrict others, int count,
                                                           std::array<float, 2> limits, float step,
                                                           char* __restrict marks) {
  for (int c = 0; c < count; ++c) {
    const int is_like = static_cast<int>(others[c] > limits[0]) & static_cast<int>(others[c] < limits[1]) &
                        static_cast<int>(std::abs(values[c] - others[c]) < step);
    marks[c] = static_cast<char>(marks[c] | (is_like ^ 1));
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
  rescale(out, count, view_gain_, view_offset_);
}

void CorrectedView::binned_row(int row, float* __restrict out, int& repairs) const {
  const int columns = rules_.columns;
  const bool despeckles = rules_.outlier_reach > 0;
  const bool takes_medians = despeckles && rules_.spots == Spots::any;
  if (rules_.binning > 1 || (takes_medians && (rules_.outlier_reach > 1 || row == 0 || row + 1 == rules_.rows))) {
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
  const auto step_unless = [&](Spots spared) {
    return despeckles && rules_.spots != spared ? rules_.outlier_threshold : INFINITY;
  };
  mark_unusual(out, columns, {lowest_sound(), kHuge}, step_unless(Spots::low), step_unless(Spots::high), marked);
  if (takes_medians) {
    // As in agrees_with_neighbours.
    const auto mark = [&](int first, const float* others, int count) {
      mark_unlike(out + first, others, count, {lowest_sound(), kHuge}, 0.9F * rules_.outlier_threshold, marked + first);
    };
    mark(0, out + 1, columns - 1);
    mark(1, out, columns - 1);
    marks.front() = marks.back() = 1;
    std::vector<float> beside(columns);
    for (const int other : {row - 1, row + 1}) {
      normalized_row(crop, rules_.first_row + other, beside.data());
      mark(0, beside.data(), columns);
    }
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
