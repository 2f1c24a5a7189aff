#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

void CorrectedView::stored_row(Range columns, Index row, float* out) const {
  raw_.read(columns.shifted(row * rules_.pitch - raw_start_), out);
}

void CorrectedView::normalized_row(Range columns, Index row, float* __restrict out) const {
  stored_row(columns, row, out);
  const Index first = row * rules_.pitch + columns.begin;
  const Index count = columns.size();
  for (Index c = 0; rules_.dark != nullptr && c < count; ++c) out[c] -= rules_.dark[first + c];
  for (Index c = 0; rules_.gain != nullptr && c < count; ++c) out[c] *= rules_.gain[first + c];
  for (Index c = 0; drift_ != nullptr && c < count; ++c) out[c] *= drift_gain(first + c);
  for (Index c = 0; c < count; ++c) out[c] *= view_gain_;
}

void CorrectedView::binned_row(int row, float* __restrict out, int& repairs) const {
  const int columns = rules_.columns;
  const bool plain = rules_.binning == 1 && rules_.outlier_reach == 0;
  int unsound = plain ? 0 : columns;
  if (plain) {
    normalized_row({rules_.first_column, rules_.end_column}, rules_.first_row + row, out);
    for (int c = 0; c < columns; ++c) unsound += is_sound(out[c]) ? 0 : 1;
  }
  for (int c = 0; unsound > 0 && c < columns; ++c) {
    if (!plain || !is_sound(out[c])) out[c] = binned(c, row, repairs);
  }
}

void CorrectedView::line_integrals(int row, float* __restrict out, int& repairs) const {
  binned_row(row, out, repairs);
  for (int c = 0; c < rules_.columns; ++c) out[c] = line_integral_of(out[c], c, row);
}

}  // namespace tomonest
