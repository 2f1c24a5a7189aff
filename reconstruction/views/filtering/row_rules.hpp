#pragma once

#include "reconstruction/views/correction/pixel.hpp"
#include "reconstruction/views/filtering/ray_weight.hpp"

namespace tomonest {

/// How a detector row becomes the input of the FFT, and which part of the output is kept. Both back ends run it.
///
/// The FFT's row is circular: the detector's columns, their continuation past the last one, zeros, and the continuation
/// before the first one.
struct RowRules {
  PixelRules pixels;
  RayWeights weights;
  int length = 0;
  const float* left_tail = nullptr;
  const float* right_tail = nullptr;
  int left_tail_size = 0, right_tail_size = 0;
  /// A filtered view has `filtered_columns`, of which `left_margin` lie before the detector's first.
  int left_margin = 0, filtered_columns = 0;

  /// The FFT's input at `position`. Repairs are counted only on the detector itself.
  TOMONEST_HOST_DEVICE float input(const CorrectedView& image, Index view, int position, int row, int& repairs) const {
    if (row >= pixels.rows) return 0;
    int column = position;
    float fade = 1;
    if (position >= pixels.columns) {
      const int past = position - pixels.columns;
      const int before = length - 1 - position;
      if (past >= right_tail_size && before >= left_tail_size) return 0;
      column = past < right_tail_size ? pixels.columns - 1 : 0;
      fade = past < right_tail_size ? right_tail[past] : left_tail[before];
    }
    int found = 0;
    const float value = image.line_integral(column, row, found);
    if (column == position) repairs += found;
    return fade * value * weights.at(view, static_cast<float>(column), static_cast<float>(row));
  }

  /// `input` for all positions of a row, on the host. In the usual case it runs in loops that the compiler vectorises.
  void input_row(const CorrectedView& image, Index view, int row, float* __restrict out, int& repairs) const {
    for (int position = 0; position < length; ++position) out[position] = 0;
    if (row >= pixels.rows) return;
    const int columns = pixels.columns;
    image.line_integrals(row, out, repairs);
    const RayWeights own = weights;  // which `out` cannot change
    for (int c = 0; c < columns; ++c) out[c] *= own.at(view, static_cast<float>(c), static_cast<float>(row));
    for (int i = 0; i < right_tail_size; ++i) out[columns + i] = input(image, view, columns + i, row, repairs);
    for (int i = 0; i < left_tail_size; ++i) out[length - 1 - i] = input(image, view, length - 1 - i, row, repairs);
  }

  /// Where column `column` of the filtered view lies in the FFT's output.
  TOMONEST_HOST_DEVICE int output_position(int column) const {
    return column < left_margin ? column - left_margin + length : column - left_margin;
  }
};

}  // namespace tomonest
