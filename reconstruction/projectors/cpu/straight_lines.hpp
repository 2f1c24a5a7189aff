// The fast way to sample, for a detector that is not tilted.
// Highway includes this file once for each instruction set, so its guard changes with each.
#if defined(TOMONEST_CPU_STRAIGHT_LINES) == defined(HWY_TARGET_TOGGLE)
#ifdef TOMONEST_CPU_STRAIGHT_LINES
#undef TOMONEST_CPU_STRAIGHT_LINES
#else
#define TOMONEST_CPU_STRAIGHT_LINES
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "reconstruction/projectors/cpu/sampling.hpp"
#include "reconstruction/projectors/cpu/sizes.hpp"

HWY_BEFORE_NAMESPACE();
namespace tomonest::cpu::HWY_NAMESPACE {

/// Lines are located this many at a time. Vectors start at multiples of it in the whole grid, so no slab changes them.
constexpr int kGroup = 16;

/// A group of lines in one view.
struct Group {
  /// Each line's values at the grid's middle.
  alignas(64) std::array<float, kGroup> columns, rows, depths;
  float column_step, row_step, depth_step;
  /// The lines' first voxel, from the grid's middle; their voxels; and how many of them are real.
  float first;
  int length, count;
};

/// Adds a group of lines along z whose depth does not change, as on a detector that is rolled but not tilted. Their
/// images are straight, so where each vector of voxels starts is worked out beforehand, for a vector of lines at a
/// time.
class StraightLines {
 public:
  /// The most rows from one voxel to the next.
  static float steepness(const Group& group) {
    return std::abs(group.row_step) / *std::min_element(group.depths.begin(), group.depths.end());
  }

  /// A vector must fall within two vectors of rows, and cross at most one column.
  static bool serve(const Group& group) {
    return steepness(group) < 1.99F &&
           steepness(group) * std::abs(group.column_step) * kGroup < std::abs(group.row_step);
  }

  template <bool kRolled>
  void add(const Image image, const Group& group, Index pitch, float* HWY_RESTRICT sums) {
    const Floats d;
    const auto lanes = static_cast<int>(hn::Lanes(d));
    const bool one_vector = !kShufflesTwoVectors && steepness(group) < 0.99F;
    std::size_t crossings = 0;
    for (int line = 0; line < kGroup; line += lanes)
      crossings = locate<kRolled>(image, group, line, !one_vector, crossings);
    // Lanes are counted from the end that has the lower row, or the lower column.
    const auto rising = [&](float step) HWY_ATTR {
      return step < 0 ? hn::Sub(hn::Set(d, static_cast<float>(lanes - 1)), hn::Iota(d, 0)) : hn::Iota(d, 0);
    };
    const Lanes places{.down = hn::NearestInt(rising(group.row_step)), .across = rising(group.column_step)};
    if (one_vector)
      return add_all<1, kRolled>(image, group.count, group.length / lanes, places, crossings, pitch, sums);
    add_all<2, kRolled>(image, group.count, group.length / lanes, places, crossings, pitch, sums);
  }

 private:
  static constexpr Index kMostPlaces = kCell.z / hn::MaxLanes(Floats()) * kGroup;

  /// Rows within a vector are whole numbers with this many bits after the point, as many as a float has.
  static constexpr int kPoint = 23;
  static constexpr int kOne = 1 << kPoint;

  struct Lanes {
    I down;
    F across;
  };

  /// For a vector of lines from `line` on. Returns how many vectors cross a column, with the `crossings` before.
  template <bool kRolled>
  HWY_INLINE std::size_t locate(const Image& image, const Group& group, int line, bool aligned, std::size_t crossings) {
    const Floats d;
    const Ints di;
    const auto lanes = static_cast<int>(hn::Lanes(d));
    const auto last = static_cast<float>(lanes - 1);
    const F inverse = hn::Div(hn::Set(d, 1), hn::Load(d, &group.depths[line]));
    const F weight =
        hn::Mul(hn::Set(d, image.weight), image.distance_weighted ? hn::Mul(inverse, inverse) : hn::Set(d, 1));
    const F row_step = hn::Mul(hn::Set(d, group.row_step), inverse);
    const F column_step = kRolled ? hn::Mul(hn::Set(d, group.column_step), inverse) : hn::Zero(d);
    const F row = hn::Mul(hn::Load(d, &group.rows[line]), inverse);
    const F column = hn::Mul(hn::Load(d, &group.columns[line]), inverse);
    const auto is_seen = [&](F left) HWY_ATTR {
      return hn::And(hn::Ge(left, hn::Set(d, -2)), hn::Lt(left, hn::Set(d, static_cast<float>(image.columns))));
    };
    const I fixed_step = hn::NearestInt(hn::Mul(hn::Abs(row_step), hn::Set(d, kOne)));
    hn::Store(kRolled ? weight : hn::IfThenElseZero(is_seen(hn::Floor(column)), weight), d, &weights_[line]);
    hn::Store(fixed_step, di, &row_steps_[line]);
    hn::Store(hn::Abs(column_step), d, &column_steps_[line]);
    // The farthest into two vectors of rows that a vector of voxels may start.
    const I latest =
        hn::Sub(hn::Set(di, aligned ? (2 * lanes - 1) * kOne : 0), hn::Mul(fixed_step, hn::Set(di, lanes - 1)));

    F row_place = hn::Set(d, group.row_step < 0 ? group.first + last : group.first);
    F column_place = hn::Set(d, group.column_step < 0 ? group.first + last : group.first);
    const int end = group.length / lanes * kGroup;
    for (int place = line; place < end; place += kGroup) {
      const F v = hn::MulAdd(row_place, row_step, row);
      const F u = hn::MulAdd(column_place, column_step, column);
      row_place = hn::Add(row_place, hn::Set(d, last + 1));
      column_place = hn::Add(column_place, hn::Set(d, last + 1));
      // A vector off the view reads the zeros around it.
      const F left = hn::Floor(u);
      const F top = hn::Floor(v);
      const I rows = hn::Sub(whole(top, image.first_row - 2 * kGroup - 1, image.first_row + image.rows),
                             hn::Set(di, image.first_row));
      const I down = hn::Sub(hn::BitCast(di, hn::Add(hn::Sub(v, top), hn::Set(d, 1))), hn::BitCast(di, hn::Set(d, 1)));
      // Loads are much faster where they do not straddle two lines of the cache, so they start early if they can.
      const I early = hn::And(rows, hn::Set(di, lanes - 1));
      const I back = hn::IfThenElseZero(hn::Lt(hn::Add(down, hn::ShiftLeft<kPoint>(early)), latest), early);
      const I columns = hn::Mul(whole(left, -2, image.columns), hn::Set(di, static_cast<int>(image.pitch)));
      hn::Store(hn::Add(columns, hn::Sub(rows, back)), di, &offsets_[place]);
      hn::Store(hn::Add(down, hn::ShiftLeft<kPoint>(back)), di, &downs_[place]);
      const F across = hn::IfThenElseZero(is_seen(left), hn::Sub(u, left));
      hn::Store(across, d, &acrosses_[place]);
      if constexpr (kRolled) {
        const auto crosses =
            hn::RebindMask(di, hn::Gt(hn::MulAdd(hn::Set(d, last), hn::Abs(column_step), across), hn::Set(d, 1)));
        hn::StoreU(hn::Compress(hn::Add(hn::Iota(di, 0), hn::Set(di, place)), crosses), di, &crossing_[crossings]);
        crossings += hn::CountTrue(di, crosses);
      }
    }
    return crossings;
  }

  /// Whole numbers, clamped. Added to 1.5 * 2^23, each shows in the last bits.
  static HWY_INLINE I whole(F numbers, int least, int most) {
    const Floats d;
    const F base = hn::Set(d, 1.5F * kOne);
    const F clamped = hn::Clamp(numbers, hn::Set(d, static_cast<float>(least)), hn::Set(d, static_cast<float>(most)));
    return hn::Sub(hn::BitCast(Ints(), hn::Add(clamped, base)), hn::BitCast(Ints(), base));
  }

  /// The rows that the lanes of vector `place` fall on, and how far past those.
  HWY_INLINE std::pair<I, F> rows_of(I rows_down, int place) const {
    const Floats d;
    const Ints di;
    const I v = hn::Add(rows_down, hn::Set(di, downs_[place]));
    // The bits after the point, under the exponent of 1.
    const I one_more = hn::OrAnd(hn::BitCast(di, hn::Set(d, 1)), v, hn::Set(di, kOne - 1));
    return {hn::ShiftRight<kPoint>(v), hn::Sub(hn::BitCast(d, one_more), hn::Set(d, 1))};
  }

  /// A vector that crosses a column first keeps the slope that it had before, and gets the change of slope in a loop of
  /// its own. That spares the others a branch that cannot be predicted.
  template <int kVectors, bool kRolled>
  HWY_INLINE void add_all(const Image& image, int count, int vectors, const Lanes places, std::size_t crossings,
                          Index pitch, float* HWY_RESTRICT sums) const {
    const Floats d;
    const auto lanes = static_cast<int>(hn::Lanes(d));
    const auto rows_down = [&](int line) HWY_ATTR { return hn::Mul(places.down, hn::Set(Ints(), row_steps_[line])); };
    for (int line = 0; line < count; ++line) {
      if (weights_[line] == 0) continue;
      const I line_down = rows_down(line);
      const F weight = hn::Set(d, weights_[line]);
      const F along = hn::Mul(places.across, hn::Set(d, weights_[line] * column_steps_[line]));
      F on_right = hn::Mul(weight, hn::Set(d, acrosses_[line]));
      float* sum = sums + line * pitch;
      for (int place = line; place < vectors * kGroup; place += kGroup, sum += lanes) {
        const auto [rows, down] = rows_of(line_down, place);
        const float* top = image.pixels + offsets_[place];
        const F left = down_column<kVectors>(top, rows, down);
        const F right = down_column<kVectors>(top + image.pitch, rows, down);
        if constexpr (kRolled) on_right = hn::MulAdd(weight, hn::Set(d, acrosses_[place]), along);
        hn::Store(hn::MulAdd(right, on_right, hn::MulAdd(left, hn::Sub(weight, on_right), hn::Load(d, sum))), d, sum);
      }
    }
    for (std::size_t i = 0; kRolled && i < crossings; ++i) {
      const auto place = static_cast<unsigned>(crossing_[i]);
      const auto line = static_cast<int>(place % kGroup);
      const auto [rows, down] = rows_of(rows_down(line), crossing_[i]);
      const F bend = down_second_difference<kVectors>(image.pixels + offsets_[place], image.pitch, rows, down);
      const F beyond = hn::Max(
          hn::MulAdd(places.across, hn::Set(d, column_steps_[line]), hn::Set(d, acrosses_[place] - 1)), hn::Zero(d));
      float* sum = sums + line * pitch + Index{place / kGroup} * lanes;
      hn::Store(hn::MulAdd(bend, hn::Mul(beyond, hn::Set(d, weights_[line])), hn::Load(d, sum)), d, sum);
    }
  }

  /// For each line: its weight, and the rows and the columns from one voxel to the next.
  alignas(64) std::array<float, kGroup> weights_, column_steps_;
  alignas(64) std::array<int, kGroup> row_steps_;
  /// For each vector and line: the pixel before its lowest row and column, and how far past that those lie.
  alignas(64) std::array<int, kMostPlaces> offsets_, downs_;
  alignas(64) std::array<float, kMostPlaces> acrosses_;
  /// The places of the vectors that cross a column.
  std::array<int, kMostPlaces + kGroup> crossing_;
};

}  // namespace tomonest::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
