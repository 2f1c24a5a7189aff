#include "reconstruction/cpu/backproject.hpp"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/parallel.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reconstruction/cpu/backproject.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tomonest::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using F = hn::Vec<Floats>;
using I = hn::Vec<Ints>;

/// One line of voxels in one view: its values at the grid's middle, and their change per voxel. A lane is a voxel.
struct Line {
  float column, row, depth;
  float column_step, row_step, depth_step;
};

struct Image {
  /// Column 0, and the window's first row.
  const float* pixels;
  Index pitch;
  int columns, first_row, rows;
  float weight;
  bool distance_weighted;
};

HWY_INLINE F lerp(F from, F to, F share) { return hn::MulAdd(share, hn::Sub(to, from), from); }

// `look_up` is table[index], for a table of two vectors. A shuffle is far cheaper than a gather.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL
constexpr bool kShufflesTwoVectors = true;
HWY_INLINE F look_up(F low, F high, I index) { return F{_mm512_permutex2var_ps(low.raw, index.raw, high.raw)}; }
#else
constexpr bool kShufflesTwoVectors = false;
HWY_INLINE F look_up(F low, F high, I index) {
  const auto lanes = static_cast<int>(hn::Lanes(Floats()));
  const auto within = hn::IndicesFromVec(Floats(), hn::And(index, hn::Set(Ints(), lanes - 1)));
  const auto in_low = hn::RebindMask(Floats(), hn::Lt(index, hn::Set(Ints(), lanes)));
  return hn::IfThenElse(in_low, hn::TableLookupLanes(low, within), hn::TableLookupLanes(high, within));
}
#endif

/// Interpolates down a column between `rows` and the next ones, which lie within `kVectors` vectors from `top`.
template <int kVectors>
HWY_INLINE F down_column(const float* top, I rows, F share) {
  const Floats d;
  const F low = hn::LoadU(d, top);
  if constexpr (kVectors == 1) {
    const auto index = hn::IndicesFromVec(d, rows);
    return lerp(hn::TableLookupLanes(low, index), hn::TableLookupLanes(hn::LoadU(d, top + 1), index), share);
  }
  const F high = hn::LoadU(d, top + hn::Lanes(d));
  return lerp(look_up(low, high, rows), look_up(low, high, hn::Add(rows, hn::Set(Ints(), 1))), share);
}

/// Any geometry. Where the voxels still fall between two columns it shuffles, and elsewhere it gathers.
HWY_INLINE void add_any(const Image& image, const Line& line, float first, Index count, float* HWY_RESTRICT sums) {
  const Floats d;
  const Ints di;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int back = line.row_step < 0 ? 2 * lanes - 2 : 0;
  const auto along = [&](F places, float step, float at)
                         HWY_ATTR { return hn::MulAdd(places, hn::Set(d, step), hn::Set(d, at)); };
  const auto index_in = [&](F floor, int start, int size) HWY_ATTR {
    return hn::Sub(hn::Clamp(hn::NearestInt(floor), hn::Set(di, start - 2), hn::Set(di, start + size)),
                   hn::Set(di, start));
  };
  F places = hn::Iota(d, first);
  for (Index k = 0; k < count; k += lanes, places = hn::Add(places, hn::Set(d, static_cast<float>(lanes)))) {
    const F inverse = hn::Div(hn::Set(d, 1), along(places, line.depth_step, line.depth));
    const F u = hn::Mul(along(places, line.column_step, line.column), inverse);
    const F v = hn::Mul(along(places, line.row_step, line.row), inverse);
    const I columns = index_in(hn::Floor(u), 0, image.columns);
    const I rows = index_in(hn::Floor(v), image.first_row, image.rows);
    const F across = hn::Sub(u, hn::Floor(u));
    const F down = hn::Sub(v, hn::Floor(v));
    const int column = hn::GetLane(columns);
    const int base = hn::GetLane(rows) - back;
    const I index = hn::Sub(rows, hn::Set(di, base));
    const I beyond = hn::AndNot(hn::Set(di, 2 * lanes - 1), hn::Or(index, hn::Add(index, hn::Set(di, 1))));
    F value;
    if (hn::AllTrue(di, hn::Eq(hn::Or(hn::Xor(columns, hn::Set(di, column)), beyond), hn::Zero(di)))) {
      const float* top = image.pixels + column * image.pitch + base;
      value = lerp(down_column<2>(top, index, down), down_column<2>(top + image.pitch, index, down), across);
    } else {
      const I offsets = hn::Add(hn::Mul(columns, hn::Set(di, static_cast<int>(image.pitch))), rows);
      const auto gather = [&](const float* top) HWY_ATTR {
        return lerp(hn::GatherIndex(d, top, offsets), hn::GatherIndex(d, top + 1, offsets), down);
      };
      value = lerp(gather(image.pixels), gather(image.pixels + image.pitch), across);
    }
    F weight = hn::Set(d, image.weight);
    if (image.distance_weighted) weight = hn::Mul(weight, hn::Mul(inverse, inverse));
    hn::Store(hn::MulAdd(weight, value, hn::Load(d, sums + k)), d, sums + k);
  }
}

/// Lines are located this many at a time. Vectors start at multiples of it in the whole grid, so no slab changes them.
constexpr int kGroup = 16;

/// The voxels of a cell that a thread sums, as lines along one axis.
struct Lines {
  int axis = 2;
  /// The cell's, widened to whole groups.
  Range span;
  /// Each line's voxel at the start of the cell.
  std::vector<std::array<Index, 3>> starts;
  /// Where each crosses the grid's middle along `axis`, in voxels from the centre. The last fills its group.
  std::array<std::vector<double>, 3> middles;

  Index count() const { return std::ssize(starts); }
  /// With a gap, so that the lines' sums do not all fall in the same sets of the cache.
  Index pitch() const { return span.size() + kGroup; }
};

Lines lines_of(const SystemGeometry& geometry, const Box& cell) {
  const Grid& grid = geometry.grid;
  Lines lines;
  lines.axis = grid.size[2] <= kThinCell.z ? 0 : 2;
  lines.span = {cell[lines.axis].begin / kGroup * kGroup, round_up(cell[lines.axis].end, kGroup)};
  const int other = 2 - lines.axis;
  // A group is a square where it can be, so that it needs few of a view's columns.
  Box across = cell;
  across[lines.axis].end = across[lines.axis].begin + 1;
  const Tiling squares(across, {4, 4, 4});
  for (Index square = 0; square < squares.count(); ++square) {
    const Box part = squares[square];
    for (Index line = 0; line < part.count(); ++line) {
      const Index i = part[other].begin + line % part[other].size();
      const Index y = part.y.begin + line / part[other].size();
      if (!geometry.mask.touches(other == 0 ? Range{i, i + 1} : cell.x, {y, y + 1})) continue;
      std::array<Index, 3>& start = lines.starts.emplace_back(std::array{cell.x.begin, y, cell.z.begin});
      start[other] = i;
      for (int axis = 0; axis < 3; ++axis)
        lines.middles[axis].push_back(axis == lines.axis ? 0 : static_cast<double>(start[axis]) - grid.middle(axis));
    }
  }
  for (std::vector<double>& middles : lines.middles) {
    if (!middles.empty()) middles.resize(round_up(lines.count(), kGroup), middles.back());
  }
  return lines;
}

/// A plane's values at the middles of a group of lines.
struct alignas(64) Middles : std::array<float, kGroup> {
  Middles(const VoxelPlane& plane, const Lines& lines, Index first) : array() {
    const double* x = &lines.middles[0][first];
    const double* y = &lines.middles[1][first];
    const double* z = &lines.middles[2][first];
    const auto [slope, at_center] = plane;
    for (int i = 0; i < kGroup; ++i)
      (*this)[i] = static_cast<float>(slope.x * x[i] + slope.y * y[i] + slope.z * z[i] + at_center);
  }
};

/// A group of lines in one view.
struct Group {
  Middles columns, rows, depths;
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

  /// The values, in a column and in the next, at the rows that the lanes of vector `place` fall on.
  template <int kVectors>
  HWY_INLINE std::pair<F, F> two_columns(const float* pixels, Index pitch, I rows_down, int place) const {
    const Floats d;
    const Ints di;
    const I v = hn::Add(rows_down, hn::Set(di, downs_[place]));
    const I rows = hn::ShiftRight<kPoint>(v);
    // The bits after the point, under the exponent of 1.
    const I one_more = hn::OrAnd(hn::BitCast(di, hn::Set(d, 1)), v, hn::Set(di, kOne - 1));
    const F down = hn::Sub(hn::BitCast(d, one_more), hn::Set(d, 1));
    const float* top = pixels + offsets_[place];
    return {down_column<kVectors>(top, rows, down), down_column<kVectors>(top + pitch, rows, down)};
  }

  /// A vector that crosses a column first stops at it, and then gets the rest in a loop of its own. That spares the
  /// others a branch that cannot be predicted.
  template <int kVectors, bool kRolled>
  HWY_INLINE void add_all(const Image& image, int count, int vectors, const Lanes places, std::size_t crossings,
                          Index pitch, float* HWY_RESTRICT sums) const {
    const Floats d;
    const auto lanes = static_cast<int>(hn::Lanes(d));
    const auto rows_down = [&](int line) HWY_ATTR { return hn::Mul(places.down, hn::Set(Ints(), row_steps_[line])); };
    const auto columns_across = [&](int line)
                                    HWY_ATTR { return hn::Mul(places.across, hn::Set(d, column_steps_[line])); };
    const F one = hn::Set(d, 1);
    for (int line = 0; line < count; ++line) {
      if (weights_[line] == 0) continue;
      const I down = rows_down(line);
      const F weight = hn::Set(d, weights_[line]);
      const F along = columns_across(line);
      const F on_right = hn::Mul(weight, hn::Set(d, acrosses_[line]));
      const F on_left = hn::Sub(weight, on_right);
      float* sum = sums + line * pitch;
      for (int place = line; place < vectors * kGroup; place += kGroup, sum += lanes) {
        const auto [left, right] = two_columns<kVectors>(image.pixels, image.pitch, down, place);
        if constexpr (kRolled) {
          const F across = hn::Min(hn::Add(along, hn::Set(d, acrosses_[place])), one);
          hn::Store(hn::MulAdd(lerp(left, right, across), weight, hn::Load(d, sum)), d, sum);
        } else {
          hn::Store(hn::MulAdd(right, on_right, hn::MulAdd(left, on_left, hn::Load(d, sum))), d, sum);
        }
      }
    }
    for (std::size_t i = 0; kRolled && i < crossings; ++i) {
      const auto place = static_cast<unsigned>(crossing_[i]);
      const auto line = static_cast<int>(place % kGroup);
      const auto [left, right] =
          two_columns<kVectors>(image.pixels + image.pitch, image.pitch, rows_down(line), crossing_[i]);
      const F beyond = hn::Max(
          hn::MulAdd(places.across, hn::Set(d, column_steps_[line]), hn::Set(d, acrosses_[place] - 1)), hn::Zero(d));
      float* sum = sums + line * pitch + Index{place / kGroup} * lanes;
      hn::Store(hn::MulAdd(hn::Sub(right, left), hn::Mul(beyond, hn::Set(d, weights_[line])), hn::Load(d, sum)), d,
                sum);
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

/// Adds one view to the group that starts with line `first`.
void add_view(const Image& image, const DetectorFromVoxel& view, const Grid& grid, const Lines& lines, Index first,
              float* sums) {
  // In pixels. A lean that moves no sample this far is a rounding error.
  constexpr double kNegligible = 1e-6;
  const auto slices = static_cast<double>(grid.size[2]);
  const auto step = [&](const VoxelPlane& plane) { return static_cast<float>(plane.slope[lines.axis]); };
  const Group group{.columns = {view.column, lines, first},
                    .rows = {view.row, lines, first},
                    .depths = {view.depth, lines, first},
                    .column_step = step(view.column),
                    .row_step = step(view.row),
                    .depth_step = step(view.depth),
                    .first = static_cast<float>(static_cast<double>(lines.span.begin) - grid.middle(lines.axis)),
                    .length = static_cast<int>(lines.span.size()),
                    .count = static_cast<int>(std::min<Index>(kGroup, lines.count() - first))};
  if (lines.axis == 2 && std::abs(view.depth.slope.z) * image.columns * slices < kNegligible &&
      StraightLines::serve(group)) {
    StraightLines straight;  // NOLINT(cppcoreguidelines-pro-type-member-init): `add` fills what it reads
    if (std::abs(view.column.slope.z) * slices > kNegligible)
      return straight.add<true>(image, group, lines.pitch(), sums);
    return straight.add<false>(image, group, lines.pitch(), sums);
  }
  for (int i = 0; i < group.count; ++i) {
    const Line line{group.columns[i],  group.rows[i],  group.depths[i],
                    group.column_step, group.row_step, group.depth_step};
    add_any(image, line, group.first, group.length, sums + i * lines.pitch());
  }
}

/// Calls use(sum, voxel) for each of the cell's voxels inside the mask.
template <class Use>
void for_each_voxel(const SystemGeometry& geometry, const Lines& lines, const Box& cell, const Box& slab, float* sums,
                    float* voxels, const Use& use) {
  const Range span = cell[lines.axis];
  const Index stride = lines.axis == 0 ? 1 : slab.x.size() * slab.y.size();
  const Index pitch = lines.pitch();
  std::vector<Index> offsets;
  for (const auto [x, y, z] : lines.starts) offsets.push_back(slab.offset(x, y, z));
  sums += span.begin - lines.span.begin;
  // Line by line through a few slices: more would not stay in the cache, where they all share the same sets.
  constexpr Index kSlices = 4;
  for (Index first = 0; first < span.size(); first += kSlices) {
    for (Index i = 0; i < std::ssize(offsets); ++i) {
      for (Index k = first; k < std::min(first + kSlices, span.size()); ++k)
        if (lines.axis == 2 || geometry.mask.contains(cell.x.begin + k, lines.starts[i][1]))
          use(sums[i * pitch + k], voxels[offsets[i] + k * stride]);
    }
  }
}

void add_cell(const SystemGeometry& geometry, const Batch& batch, const Box& cell, const Box& slab, float* voxels) {
  // A group's sums stay in the first cache through this many views, and the cell's part of those in the second.
  constexpr Index kViewsAtOnce = 4;
  const Lines lines = lines_of(geometry, cell);
  if (lines.starts.empty()) return;
  const Index floats = round_up(lines.count(), kGroup) * lines.pitch();
  const auto sums = hwy::AllocateAligned<float>(floats);
  if (!sums) throw std::bad_alloc();
  std::fill_n(sums.get(), floats, 0.0F);
  for_each_voxel(geometry, lines, cell, slab, sums.get(), voxels, [](float& sum, const float& voxel) { sum = voxel; });
  const ViewLayout layout{geometry.columns, batch.footprint->rows};
  const auto image_of = [&](Index view) {
    return Image{.pixels = batch.pixels + (view - batch.views.begin) * layout.floats() + layout.offset(0, 0),
                 .pitch = layout.pitch(),
                 .columns = static_cast<int>(layout.columns),
                 .first_row = static_cast<int>(batch.footprint->first_rows[view]),
                 .rows = static_cast<int>(layout.rows),
                 .weight = static_cast<float>(geometry.views[view].weight),
                 .distance_weighted = geometry.distance_weighted};
  };
  for (Index first = batch.views.begin; first < batch.views.end; first += kViewsAtOnce) {
    for (Index line = 0; line < lines.count(); line += kGroup) {
      for (Index view = first; view < std::min(first + kViewsAtOnce, batch.views.end); ++view)
        add_view(image_of(view), geometry.views[view], geometry.grid, lines, line, sums.get() + line * lines.pitch());
    }
  }
  for_each_voxel(geometry, lines, cell, slab, sums.get(), voxels, [](const float& sum, float& voxel) { voxel = sum; });
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }
Index target_lanes() { return static_cast<Index>(hn::Lanes(Floats())); }

}  // namespace tomonest::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomonest::cpu {

HWY_EXPORT(add_cell);
HWY_EXPORT(target_name);
HWY_EXPORT(target_lanes);

void backproject(const SystemGeometry& geometry, const Batch& batch, const Box& slab, float* voxels,
                 const Observer& observer) {
  const Tiling cells(slab, geometry.grid.size[2] <= kThinCell.z ? kThinCell : kCell);
  parallel_for(cells.count(), [&](Index i) {
    observer.check_stop();
    HWY_DYNAMIC_DISPATCH(add_cell)(geometry, batch, cells[i], slab, voxels);
  });
}

std::string instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }
Index vector_lanes() { return HWY_DYNAMIC_DISPATCH(target_lanes)(); }

}  // namespace tomonest::cpu
#endif
