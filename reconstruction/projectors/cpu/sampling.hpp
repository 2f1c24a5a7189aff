// Bilinear sampling of a view along a line of voxels.
// Highway includes this file once for each instruction set, so its guard changes with each.
#if defined(TOMONEST_CPU_SAMPLING) == defined(HWY_TARGET_TOGGLE)
#ifdef TOMONEST_CPU_SAMPLING
#undef TOMONEST_CPU_SAMPLING
#else
#define TOMONEST_CPU_SAMPLING
#endif

#include <hwy/highway.h>

#include "reconstruction/core/index.hpp"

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

/// Interpolates between `rows` and the next ones, which lie within `kVectors` vectors from `top`. load(place) gives a
/// vector of rows.
template <int kVectors, class Load>
HWY_INLINE F between_rows(const Load& load, const float* top, I rows, F share) {
  const Floats d;
  const F low = load(top);
  if constexpr (kVectors == 1) {
    const auto index = hn::IndicesFromVec(d, rows);
    return lerp(hn::TableLookupLanes(low, index), hn::TableLookupLanes(load(top + 1), index), share);
  }
  const F high = load(top + hn::Lanes(d));
  return lerp(look_up(low, high, rows), look_up(low, high, hn::Add(rows, hn::Set(Ints(), 1))), share);
}

template <int kVectors>
HWY_INLINE F down_column(const float* top, I rows, F share) {
  return between_rows<kVectors>([](const float* at) HWY_ATTR { return hn::LoadU(Floats(), at); }, top, rows, share);
}

/// The same of the second difference across a column and the next two.
template <int kVectors>
HWY_INLINE F down_second_difference(const float* top, Index pitch, I rows, F share) {
  const auto load = [pitch](const float* at) HWY_ATTR {
    const Floats d;
    const F outer = hn::Add(hn::LoadU(d, at), hn::LoadU(d, at + 2 * pitch));
    return hn::NegMulAdd(hn::Set(d, 2), hn::LoadU(d, at + pitch), outer);
  };
  return between_rows<kVectors>(load, top, rows, share);
}

/// Any geometry. Where the voxels still fall between two columns it shuffles, and elsewhere it gathers.
/// `shares` are the voxels' own weights, if they have any.
HWY_INLINE void add_any(const Image& image, const Line& line, float first, Index count, float* HWY_RESTRICT sums,
                        const float* shares = nullptr) {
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
    if (shares != nullptr) weight = hn::Mul(weight, hn::LoadU(d, shares + k));
    hn::Store(hn::MulAdd(weight, value, hn::Load(d, sums + k)), d, sums + k);
  }
}

}  // namespace tomonest::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
