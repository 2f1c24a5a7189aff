#pragma once

#include <array>
#include <cmath>

#include "reconstruction/core/numerics.hpp"
#include "reconstruction/core/pixel_type.hpp"
#include "reconstruction/views/correction/corrections.hpp"

// Keeps a short loop from being unrolled on the GPU. Nested as they are here, such loops would take minutes to compile.
#ifdef __CUDA_ARCH__
#define TOMONEST_ROLLED _Pragma("unroll 1")
#else
#define TOMONEST_ROLLED
#endif

namespace tomonest {

/// How far a repair looks for sound neighbours, above and below.
inline constexpr int kRepairReach = 2;

/// The correction of single pixels, as both back ends run it. It points into tables that the caller owns.
struct PixelRules {
  /// The full detector's width, which is the pitch of raw rows and of `dark` and `gain`.
  int pitch = 0;
  /// The crop, and the binned image inside it.
  int first_column = 0, end_column = 0, first_row = 0, end_row = 0;
  int binning = 1, columns = 0, rows = 0;
  bool logarithm = false;
  const float* dark = nullptr;
  /// 1 / (flat - dark); NaN marks a pixel that is never to be trusted.
  const float* gain = nullptr;
  float uniform_gain = 1;
  const float* view_gain = nullptr;
  /// Subtracted from given line integrals.
  const float* view_offset = nullptr;
  float least_counts = 0;
  int outlier_reach = 0;
  float outlier_threshold = 0;
  Spots spots = Spots::any;
  /// Subtracted from the binned line integrals.
  const float* stripes = nullptr;
  int terms = 0;
  std::array<float, kMaxPolynomialTerms> polynomial{};
  /// If flats are interpolated: each group's image over their mean, `drift_pitch` apart, and each view's place among
  /// them.
  const float* drift = nullptr;
  const float* drift_places = nullptr;
  Index drift_pitch = 0;

  TOMONEST_HOST_DEVICE float hardened(float line_integral) const {
    if (terms == 0) return line_integral;
    float sum = 0;
    for (int power = terms - 1; power >= 0; --power) sum = sum * line_integral + polynomial[power];
    return sum;
  }

  /// The raw rows that binned rows are made from, with the rows that repairs look at.
  constexpr Range raw_rows(Range binned) const {
    const int halo = outlier_reach > kRepairReach ? outlier_reach : kRepairReach;
    return Range{first_row + binned.begin * binning - halo, first_row + binned.end * binning + halo} &
           Range{first_row, end_row};
  }

  bool operator==(const PixelRules&) const = default;
};

/// Some raw rows of one view, seen through the rules.
class CorrectedView {
 public:
  /// `raw` starts at row `raw_first_row` of the full detector.
  TOMONEST_HOST_DEVICE CorrectedView(const PixelRules& rules, StoredPixels raw, Index raw_first_row, Index view)
      : rules_(rules),
        raw_(raw),
        raw_start_(raw_first_row * rules.pitch),
        view_gain_(rules.uniform_gain * (rules.view_gain != nullptr ? rules.view_gain[view] : 1.0F)),
        view_offset_(rules.view_offset != nullptr ? rules.view_offset[view] : 0.0F) {
    if (rules.drift == nullptr) return;
    const float group = fmaxf(ceilf(rules.drift_places[view]) - 1, 0);
    drift_ = rules.drift + static_cast<Index>(group) * rules.drift_pitch;
    drift_share_ = rules.drift_places[view] - group;
  }

  /// Above the dark level, in the full detector's numbering.
  TOMONEST_HOST_DEVICE float counts(int column, int row) const {
    const Index i = Index{row} * rules_.pitch + column;
    return rules_.dark != nullptr ? raw_[i - raw_start_] - rules_.dark[i] : raw_[i - raw_start_];
  }

  /// Dark and flat only: a transmission, or a line integral that was given as one.
  TOMONEST_HOST_DEVICE float normalized(int column, int row) const { return scaled(counts(column, row), column, row); }

  /// Whether a pixel has fewer counts than `least`, as it does behind metal, and not alone, as it does in a dropout.
  TOMONEST_HOST_DEVICE bool is_starved(int column, int row, float least) const {
    constexpr float kFewCounts = 16;
    if (!(counts(column, row) < least)) return false;
    bool has_company = false;
    TOMONEST_ROLLED
    for (int place = 1; place < 9; place += 2) {
      const int c = column + place % 3 - 1;
      const int r = row + place / 3 - 1;
      has_company = has_company || (is_inside(c, r) && counts(c, r) < kFewCounts * least);
    }
    return has_company;
  }

  /// How far a pixel stands above, for a `sign` of 1, or below a neighbour, in the direction in which it does so least.
  /// It is 0 on a line or an edge, which go on in some direction.
  TOMONEST_HOST_DEVICE float spot_height(int column, int row, float sign) const {
    const float value = normalized(column, row);
    float height = INFINITY;
    TOMONEST_ROLLED
    for (int direction = 0; direction < 4 && height > 0; ++direction) {
      const int across = direction == 0 ? 1 : direction - 2;
      const int down = direction == 0 ? 0 : 1;
      float most = -1;
      TOMONEST_ROLLED
      for (int way = -1; way <= 1; way += 2) {
        if (!is_inside(column + way * across, row + way * down)) continue;
        const float other = normalized(column + way * across, row + way * down);
        most = fmaxf(most, is_sound(other) ? fmaxf(sign * (value - other), 0) : 0);
      }
      if (most >= 0) height = fminf(height, most);
    }
    return height;
  }

  TOMONEST_HOST_DEVICE bool is_sound(float value) const {
    // With no branch, so that loops over it vectorise.
    return (static_cast<int>(value > lowest_sound()) & static_cast<int>(value < kHuge)) != 0;
  }

  /// After repairs and binning, before the logarithm. `repairs` counts the pixels that had no usable value.
  TOMONEST_HOST_DEVICE float binned(int column, int row, int& repairs) const {
    const int left = rules_.first_column + column * rules_.binning;
    const int top = rules_.first_row + row * rules_.binning;
    if (rules_.binning == 1) return repaired(left, top, repairs);
    float sum = 0;
    for (int r = top; r < top + rules_.binning; ++r) {
      TOMONEST_ROLLED
      for (int c = left; c < left + rules_.binning; ++c) sum += repaired(c, r, repairs);
    }
    return sum / static_cast<float>(rules_.binning * rules_.binning);
  }

  // The same for many pixels of a row, on the host, in loops that the compiler vectorises.
  void stored_row(Range columns, Index row, float* out) const;
  void counts_row(Range columns, Index row, float* out) const;
  void normalized_row(Range columns, Index row, float* out) const;
  void binned_row(int row, float* out, int& repairs) const;
  void line_integrals(int row, float* out, int& repairs) const;

  TOMONEST_HOST_DEVICE float line_integral(int column, int row, int& repairs) const {
    return line_integral_of(binned(column, row, repairs), column, row);
  }

  /// `value` is what `binned` gives there. In float, a GPU's logarithm often differs from the host's in its last bit.
  template <class Real = float>
  TOMONEST_HOST_DEVICE float line_integral_of(float value, int column, int row) const {
    if (rules_.logarithm) value = -static_cast<float>(std::log(Real{value}));
    if (rules_.stripes != nullptr) value -= rules_.stripes[Index{row} * rules_.columns + column];
    return rules_.hardened(value);
  }

 private:
  static constexpr float kHuge = 1e30F;

  TOMONEST_HOST_DEVICE float lowest_sound() const { return rules_.logarithm ? 1 / kHuge : -kHuge; }

  TOMONEST_HOST_DEVICE bool is_inside(int column, int row) const {
    return column >= rules_.first_column && column < rules_.end_column && row >= rules_.first_row &&
           row < rules_.end_row;
  }

  TOMONEST_HOST_DEVICE float scaled(float value, int column, int row) const {
    const Index i = Index{row} * rules_.pitch + column;
    if (rules_.gain != nullptr) value *= rules_.gain[i];
    if (drift_ != nullptr) value *= drift_gain(i);
    return value * view_gain_ - view_offset_;
  }

  TOMONEST_HOST_DEVICE float drift_gain(Index pixel) const {
    return reciprocal(drift_[pixel] + drift_share_ * (drift_[pixel + rules_.drift_pitch] - drift_[pixel]));
  }

  /// Calls visit(value) for each sound pixel of a window, inside the crop.
  template <class Visit>
  TOMONEST_HOST_DEVICE void around(int column, int row, int column_reach, int row_reach, const Visit& visit) const {
    const Range rows = Range{row - row_reach, row + row_reach + 1} & Range{rules_.first_row, rules_.end_row};
    const Range columns =
        Range{column - column_reach, column + column_reach + 1} & Range{rules_.first_column, rules_.end_column};
    TOMONEST_ROLLED
    for (auto r = static_cast<int>(rows.begin); r < static_cast<int>(rows.end); ++r) {
      TOMONEST_ROLLED
      for (auto c = static_cast<int>(columns.begin); c < static_cast<int>(columns.end); ++c) {
        const float value = normalized(c, r);
        if (is_sound(value)) visit(value);
      }
    }
  }

  TOMONEST_HOST_DEVICE float repaired(int column, int row, int& repairs) const {
    const bool starved = rules_.least_counts > 0 && is_starved(column, row, rules_.least_counts);
    const float value = scaled(starved ? rules_.least_counts : counts(column, row), column, row);
    if (is_sound(value) && !starved) return rules_.outlier_reach > 0 ? despeckled(column, row, value) : value;
    ++repairs;
    return is_sound(value) ? value : from_neighbours(column, row, value);
  }

  /// The mean of the nearest sound pixels: in 3 x 3, then in 5 x 5, then farther along the row.
  TOMONEST_HOST_DEVICE float from_neighbours(int column, int row, float value) const {
    constexpr int kAlongRow = 16;
    TOMONEST_ROLLED
    for (int reach = 1; reach <= kRepairReach + 1; ++reach) {
      float sum = 0;
      int count = 0;
      const bool square = reach <= kRepairReach;
      around(column, row, square ? reach : kAlongRow, square ? reach : 0, [&](float other) {
        sum += other;
        ++count;
      });
      if (count > 0) return sum / static_cast<float>(count);
    }
    if (!rules_.logarithm) return 0;
    // A wide patch with no counts is opaque, to the limit of 16 bits. One with no valid flat is taken as air.
    return value <= 1 ? 1.0F / 65536 : 1;
  }

  /// Whether the four pixels beside it lie well within the threshold. With itself they are most of a window of 3 x 3.
  TOMONEST_HOST_DEVICE bool agrees_with_neighbours(int column, int row, float value) const {
    if (column == rules_.first_column || column + 1 == rules_.end_column) return false;
    if (row == rules_.first_row || row + 1 == rules_.end_row) return false;
    bool agrees = true;
    TOMONEST_ROLLED
    for (int place = 1; place < 9; place += 2) {
      const float other = normalized(column + place % 3 - 1, row + place / 3 - 1);
      agrees = agrees && is_sound(other) && fabsf(other - value) < 0.9F * rules_.outlier_threshold;
    }
    return agrees;
  }

  TOMONEST_HOST_DEVICE bool is_spot(int column, int row, float value) const {
    const float threshold = rules_.outlier_threshold;
    const auto is_near = [&](int c) { return is_inside(c, row) && fabsf(normalized(c, row) - value) <= threshold; };
    if (is_near(column - 1) && is_near(column + 1)) return false;
    bool stands_out = false;
    TOMONEST_ROLLED
    for (int sign = rules_.spots == Spots::high ? 1 : -1; sign <= (rules_.spots == Spots::low ? -1 : 1); sign += 2)
      stands_out = stands_out || spot_height(column, row, static_cast<float>(sign)) > threshold;
    return stands_out;
  }

  /// A pixel is beyond the median by the threshold exactly when most of its window is, and counting needs no sort.
  TOMONEST_HOST_DEVICE float despeckled(int column, int row, float value) const {
    const int reach = rules_.outlier_reach;
    if (rules_.spots != Spots::any ? !is_spot(column, row, value)
                                   : reach == 1 && agrees_with_neighbours(column, row, value))
      return value;
    int count = 0;
    int below = 0;
    int above = 0;
    around(column, row, reach, reach, [&](float other) {
      ++count;
      below += other < value - rules_.outlier_threshold ? 1 : 0;
      above += other > value + rules_.outlier_threshold ? 1 : 0;
    });
    if (2 * below <= count && 2 * above <= count) return value;
    float median = value;
    around(column, row, reach, reach, [&](float candidate) {
      int less = 0;
      int equal = 0;
      around(column, row, reach, reach, [&](float other) {
        less += other < candidate ? 1 : 0;
        equal += other == candidate ? 1 : 0;
      });
      if (less <= count / 2 && count / 2 < less + equal) median = candidate;
    });
    return median;
  }

  const PixelRules& rules_;
  StoredPixels raw_;
  Index raw_start_;
  float view_gain_;
  float view_offset_;
  /// The group of flats before the view, and how far the view lies toward the next.
  const float* drift_ = nullptr;
  float drift_share_ = 0;
};

}  // namespace tomonest
