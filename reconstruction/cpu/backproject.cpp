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

/// table[index], for a table of `kVectors` vectors that `load(offset)` gives. A shuffle is far cheaper than a gather.
template <int kVectors, class Load>
HWY_INLINE F look_up(const Load& load, I index) {
  const auto lanes = static_cast<int>(hn::Lanes(Floats()));
  const auto within = hn::IndicesFromVec(Floats(), hn::And(index, hn::Set(Ints(), lanes - 1)));
  const F low = hn::TableLookupLanes(load(0), within);
  if constexpr (kVectors == 1) return low;
  const auto in_low = hn::RebindMask(Floats(), hn::Lt(index, hn::Set(Ints(), lanes)));
  return hn::IfThenElse(in_low, low, hn::TableLookupLanes(load(lanes), within));
}

/// An upright detector: all slices fall between the same two columns, and a vector of them on `kVectors` vectors of
/// rows.
template <int kVectors>
HWY_INLINE void add_upright(const Image& image, const Line& line, float first, Index count, float* HWY_RESTRICT sums) {
  const Floats d;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const float inverse = 1 / line.depth;
  const float u = line.column * inverse;
  if (!(u > -1 && u < static_cast<float>(image.columns))) return;
  const float* left = image.pixels + static_cast<Index>(std::floor(u)) * image.pitch - image.first_row;
  const F across = hn::Set(d, u - std::floor(u));
  const F weight = hn::Set(d, image.distance_weighted ? image.weight * inverse * inverse : image.weight);
  const F row = hn::Set(d, line.row * inverse);
  const F row_step = hn::Set(d, line.row_step * inverse);
  const int back = line.row_step < 0 ? kVectors * lanes - 1 : 0;
  F places = hn::Iota(d, first);
  for (Index k = 0; k < count; k += lanes, places = hn::Add(places, hn::Set(d, static_cast<float>(lanes)))) {
    const F v = hn::MulAdd(places, row_step, row);
    const F floor = hn::Floor(v);
    const I rows = hn::NearestInt(floor);
    const Index base = Index{hn::GetLane(rows)} - back;
    if (base < image.first_row - kVectors * lanes || base >= image.first_row + image.rows) continue;
    const I index = hn::Sub(rows, hn::Set(Ints(), static_cast<int>(base)));
    const auto sample = [&](const float* top) HWY_ATTR {
      return look_up<kVectors>(
          [&](int at) HWY_ATTR { return lerp(hn::LoadU(d, top + at), hn::LoadU(d, top + image.pitch + at), across); },
          index);
    };
    const F value = lerp(sample(left + base), sample(left + base + 1), hn::Sub(v, floor));
    hn::Store(hn::MulAdd(weight, value, hn::Load(d, sums + k)), d, sums + k);
  }
}

/// Any geometry. Where the voxels still fall between two columns it shuffles, and elsewhere it gathers.
HWY_INLINE void add_any(const Image& image, const Line& line, float first, Index count, float* HWY_RESTRICT sums) {
  const Floats d;
  const Ints di;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int back = line.row_step < 0 ? 2 * lanes - 1 : 0;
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
    const auto interpolate = [&](const auto& fetch) HWY_ATTR {
      const F across = hn::Sub(u, hn::Floor(u));
      return lerp(lerp(fetch(0), fetch(image.pitch), across), lerp(fetch(1), fetch(image.pitch + 1), across),
                  hn::Sub(v, hn::Floor(v)));
    };
    const int column = hn::GetLane(columns);
    const int base = hn::GetLane(rows) - back;
    const I index = hn::Sub(rows, hn::Set(di, base));
    const I stray = hn::Or(hn::Xor(columns, hn::Set(di, column)), hn::AndNot(hn::Set(di, 2 * lanes - 1), index));
    F value;
    if (hn::AllTrue(di, hn::Eq(stray, hn::Zero(di)))) {
      const float* corner = image.pixels + column * image.pitch + base;
      value = interpolate([&](Index by) HWY_ATTR {
        return look_up<2>([&](int at) HWY_ATTR { return hn::LoadU(d, corner + by + at); }, index);
      });
    } else {
      const I offsets = hn::Add(hn::Mul(columns, hn::Set(di, static_cast<int>(image.pitch))), rows);
      value = interpolate([&](Index by) HWY_ATTR { return hn::GatherIndex(d, image.pixels + by, offsets); });
    }
    F weight = hn::Set(d, image.weight);
    if (image.distance_weighted) weight = hn::Mul(weight, hn::Mul(inverse, inverse));
    hn::Store(hn::MulAdd(weight, value, hn::Load(d, sums + k)), d, sums + k);
  }
}

/// The voxels of a cell that a thread sums, as lines along one axis.
struct Lines {
  int axis = 2;
  Range span;
  /// Each line's voxel at the start of the span.
  std::vector<std::array<Index, 3>> starts;
  /// Where each crosses the grid's middle along `axis`, in voxels from the centre.
  std::vector<Vec3> middles;

  Index pitch() const { return round_up(span.size(), 16); }
};

Lines lines_of(const SystemGeometry& geometry, const Box& cell) {
  const Grid& grid = geometry.grid;
  Lines lines;
  lines.axis = grid.size[2] <= kThinCell.z ? 0 : 2;
  lines.span = cell[lines.axis];
  const int other = 2 - lines.axis;
  for (Index y = cell.y.begin; y < cell.y.end; ++y) {
    for (Index i = cell[other].begin; i < cell[other].end; ++i) {
      if (!geometry.mask.touches(other == 0 ? Range{i, i + 1} : cell.x, {y, y + 1})) continue;
      std::array<Index, 3>& start = lines.starts.emplace_back(std::array{cell.x.begin, y, cell.z.begin});
      start[other] = i;
      Vec3& middle = lines.middles.emplace_back();
      for (const int axis : {1, other}) middle[axis] = static_cast<double>(start[axis]) - grid.middle(axis);
    }
  }
  return lines;
}

void add_view(const Image& image, const DetectorFromVoxel& view, const Grid& grid, const Lines& lines, float* sums) {
  const auto lanes = static_cast<float>(hn::Lanes(Floats()));
  const auto first = static_cast<float>(static_cast<double>(lines.span.begin) - grid.middle(lines.axis));
  const double lean = std::abs(view.column.slope.z) + std::abs(view.depth.slope.z) * image.columns;
  const bool upright = lines.axis == 2 && lean * static_cast<double>(grid.size[2]) < 1e-6;
  const auto step = [&](const VoxelPlane& plane) { return static_cast<float>(plane.slope[lines.axis]); };
  Line line{0, 0, 0, step(view.column), step(view.row), step(view.depth)};
  for (const Vec3 middle : lines.middles) {
    line.column = static_cast<float>(view.column.at(middle));
    line.row = static_cast<float>(view.row.at(middle));
    line.depth = static_cast<float>(view.depth.at(middle));
    const float rows = std::abs(line.row_step) / line.depth * (lanes - 1) + 1.05F;
    if (upright && rows < lanes) {
      add_upright<1>(image, line, first, lines.span.size(), sums);
    } else if (upright && rows < 2 * lanes) {
      add_upright<2>(image, line, first, lines.span.size(), sums);
    } else {
      add_any(image, line, first, lines.span.size(), sums);
    }
    sums += lines.pitch();
  }
}

void add_cell(const SystemGeometry& geometry, const Batch& batch, const Box& cell, const Box& slab, float* voxels) {
  const Lines lines = lines_of(geometry, cell);
  if (lines.starts.empty()) return;
  const auto sums = hwy::AllocateAligned<float>(lines.starts.size() * lines.pitch());
  if (!sums) throw std::bad_alloc();
  std::fill_n(sums.get(), lines.starts.size() * lines.pitch(), 0.0F);
  const auto for_each_voxel = [&](const auto& use) {
    for (Index k = 0; k < lines.span.size(); ++k) {
      for (Index i = 0; i < std::ssize(lines.starts); ++i) {
        const auto [x, y, z] = lines.starts[i];
        if (lines.axis == 0 && !geometry.mask.contains(x + k, y)) continue;
        use(sums[i * lines.pitch() + k], voxels[lines.axis == 0 ? slab.offset(x + k, y, z) : slab.offset(x, y, z + k)]);
      }
    }
  };
  for_each_voxel([](float& sum, const float& voxel) { sum = voxel; });
  const ViewLayout layout{geometry.columns, batch.footprint->rows};
  for (Index view = batch.views.begin; view < batch.views.end; ++view) {
    const Image image{.pixels = batch.pixels + (view - batch.views.begin) * layout.floats() + layout.offset(0, 0),
                      .pitch = layout.pitch(),
                      .columns = static_cast<int>(layout.columns),
                      .first_row = static_cast<int>(batch.footprint->first_rows[view]),
                      .rows = static_cast<int>(layout.rows),
                      .weight = static_cast<float>(geometry.views[view].weight),
                      .distance_weighted = geometry.distance_weighted};
    add_view(image, geometry.views[view], geometry.grid, lines, sums.get());
  }
  for_each_voxel([](const float& sum, float& voxel) { voxel = sum; });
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
