#pragma once

#include "reconstruction/operators/batched/members.hpp"
#include "reconstruction/views/filtering/ray_weight.hpp"

// What filtered back-projection does to the views, and the transposes of that. A place's group is a single member.
namespace tomonest::batched {

struct ViewSize {
  int columns = 0, rows = 0, views = 0;

  constexpr Index floats() const { return Index{columns} * rows * views; }
  constexpr Index pixel(Index column, Index row, Index view) const { return (view * rows + row) * columns + column; }
};

/// Over columns, rows and views. It is its own transpose, and `out` may be `in`.
struct WeighRays {
  static constexpr BlockShape kBlock{128, 1};
  RayWeights weights;
  ViewSize size;
  const float* in;
  float* out;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const Index pixel = at.group * size.floats() + size.pixel(at.i, at.j, at.k);
    out[pixel] = in[pixel] * weights.at(at.k, static_cast<float>(at.i), static_cast<float>(at.j));
  }
};

/// Over the columns that it makes, and bundles of rows. To sum directly costs no more than to back-project the row.
struct Convolve {
  static constexpr BlockShape kBlock{64, 4};
  static constexpr int kRows = 8;
  /// That for each column that is made, less the one that is read.
  const float* taps;
  int columns_read, columns_made;
  /// Of all views and members.
  Index rows;
  const float* in;
  float* out;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    std::array<const float*, kRows> from{};
    for (int r = 0; r < kRows; ++r) from[r] = in + std::min(at.j * kRows + r, rows - 1) * columns_read;
    std::array<float, kRows> sums{};
    for (int column = 0; column < columns_read; ++column) {
      for (int r = 0; r < kRows; ++r) sums[r] = fmaf(taps[at.i - column], from[r][column], sums[r]);
    }
    for (int r = 0; r < kRows; ++r) {
      if (at.j * kRows + r < rows) out[(at.j * kRows + r) * columns_made + at.i] = sums[r];
    }
  }
};

/// Over the pixels that the rule of a Preparation's step makes.
template <class Rule>
struct ApplyStep {
  static constexpr BlockShape kBlock{128, 1};
  Rule rule;
  ViewSize read, made;
  const float* in;
  float* out;

  /// As FloatViews.
  struct WholeViews {
    const float* first;
    int columns, rows;

    TOMONEST_HOST_DEVICE const float* row(Index view, int row) const { return first + (view * rows + row) * columns; }
  };

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const WholeViews views{in + at.group * read.floats(), read.columns, read.rows};
    out[at.group * made.floats() + made.pixel(at.i, at.j, at.k)] = rule.at(views, at.k, at.i, static_cast<int>(at.j));
  }
};

/// Over the pixels that a linear rule reads: its transpose. A weight is what the rule makes of that pixel alone.
template <class Rule>
struct TransposeStep {
  static constexpr BlockShape kBlock{128, 1};
  Rule rule;
  ViewSize read, made;
  /// For each column and each row that is read, those that may be made from it. So may so many views on each side.
  const Span *columns, *rows;
  int neighbours;
  const float* in;
  float* out;

  /// As FloatViews, all zero but for one pixel.
  struct Impulse {
    /// As a pointer. It counts from that pixel.
    struct Row {
      Index offset;

      TOMONEST_HOST_DEVICE Row operator+(Index more) const { return {offset + more}; }
      TOMONEST_HOST_DEVICE float operator[](int column) const { return offset + column == 0 ? 1.0F : 0.0F; }
    };
    Index pixel;
    int columns, rows;

    TOMONEST_HOST_DEVICE Row row(Index view, int row) const { return {(view * rows + row) * columns - pixel}; }
  };

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const Impulse impulse{read.pixel(at.i, at.j, at.k), read.columns, read.rows};
    float sum = 0;
    for (int view = std::max(at.k - neighbours, 0); view <= std::min(at.k + neighbours, made.views - 1); ++view) {
      for (int row = rows[at.j].first; row <= rows[at.j].last; ++row) {
        const float* pixels = in + at.group * made.floats() + made.pixel(0, row, view);
        for (int column = columns[at.i].first; column <= columns[at.i].last; ++column)
          sum = fmaf(rule.at(impulse, view, column, row), pixels[column], sum);
      }
    }
    out[at.group * read.floats() + impulse.pixel] = sum;
  }
};

}  // namespace tomonest::batched
