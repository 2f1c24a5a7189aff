#include "reconstruction/cpu/backproject.hpp"

#include <hwy/aligned_allocator.h>

#include <algorithm>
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

/// One voxel column in one view. A lane is a slice, and z counts slices from the grid's centre.
struct Line {
  float column, row, depth;
  float column_per_z, row_per_z, depth_per_z;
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
HWY_INLINE void add_upright(const Image& image, const Line& line, float z, Index count, float* HWY_RESTRICT sums) {
  const Floats d;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const float inverse = 1 / line.depth;
  const float u = line.column * inverse;
  if (!(u > -1 && u < static_cast<float>(image.columns))) return;
  const float* left = image.pixels + static_cast<Index>(std::floor(u)) * image.pitch - image.first_row;
  const F across = hn::Set(d, u - std::floor(u));
  const F weight = hn::Set(d, image.distance_weighted ? image.weight * inverse * inverse : image.weight);
  const F row = hn::Set(d, line.row * inverse);
  const F row_per_z = hn::Set(d, line.row_per_z * inverse);
  const int back = line.row_per_z < 0 ? kVectors * lanes - 1 : 0;
  F zs = hn::Iota(d, z);
  for (Index k = 0; k < count; k += lanes, zs = hn::Add(zs, hn::Set(d, static_cast<float>(lanes)))) {
    const F v = hn::MulAdd(zs, row_per_z, row);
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

/// Any geometry. Where the slices still fall between two columns it shuffles, and elsewhere it gathers.
HWY_INLINE void add_any(const Image& image, const Line& line, float z, Index count, float* HWY_RESTRICT sums) {
  const Floats d;
  const Ints di;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int back = line.row_per_z < 0 ? 2 * lanes - 1 : 0;
  const auto along = [&](F zs, float per_z, float at)
                         HWY_ATTR { return hn::MulAdd(zs, hn::Set(d, per_z), hn::Set(d, at)); };
  const auto index_in = [&](F floor, int first, int size) HWY_ATTR {
    return hn::Sub(hn::Clamp(hn::NearestInt(floor), hn::Set(di, first - 2), hn::Set(di, first + size)),
                   hn::Set(di, first));
  };
  F zs = hn::Iota(d, z);
  for (Index k = 0; k < count; k += lanes, zs = hn::Add(zs, hn::Set(d, static_cast<float>(lanes)))) {
    const F inverse = hn::Div(hn::Set(d, 1), along(zs, line.depth_per_z, line.depth));
    const F u = hn::Mul(along(zs, line.column_per_z, line.column), inverse);
    const F v = hn::Mul(along(zs, line.row_per_z, line.row), inverse);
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

/// A column of voxels that a thread sums.
struct Column {
  Vec3 from_center;
  Index first_voxel;
};

void add_view(const Image& image, const DetectorFromVoxel& view, const Grid& grid, const std::vector<Column>& columns,
              Range slices, float* sums) {
  const auto lanes = static_cast<float>(hn::Lanes(Floats()));
  const auto z = static_cast<float>(static_cast<double>(slices.begin) - grid.middle(2));
  const double lean = std::abs(view.column.slope.z) + std::abs(view.depth.slope.z) * image.columns;
  const bool upright = lean * static_cast<double>(grid.size[2]) < 1e-6;
  for (const Column& column : columns) {
    const auto at = [&](const VoxelPlane& plane) { return static_cast<float>(plane.at(column.from_center)); };
    const auto per_z = [](const VoxelPlane& plane) { return static_cast<float>(plane.slope.z); };
    const Line line{at(view.column),    at(view.row),    at(view.depth),
                    per_z(view.column), per_z(view.row), per_z(view.depth)};
    const float span = std::abs(line.row_per_z) / line.depth * (lanes - 1) + 1.05F;
    if (upright && span < lanes) {
      add_upright<1>(image, line, z, slices.size(), sums);
    } else if (upright && span < 2 * lanes) {
      add_upright<2>(image, line, z, slices.size(), sums);
    } else {
      add_any(image, line, z, slices.size(), sums);
    }
    sums += round_up(slices.size(), 16);
  }
}

void add_cell(const Projector& projector, const Batch& batch, const Box& cell, const Box& slab, float* voxels) {
  const Grid& grid = projector.grid;
  std::vector<Column> columns;
  for (Index y = cell.y.begin; y < cell.y.end; ++y) {
    for (Index x = cell.x.begin; x < cell.x.end; ++x) {
      if (!projector.mask.contains(x, y)) continue;
      columns.push_back({{static_cast<double>(x) - grid.middle(0), static_cast<double>(y) - grid.middle(1), 0},
                         slab.offset(x, y, cell.z.begin)});
    }
  }
  if (columns.empty()) return;
  const Index pitch = round_up(cell.z.size(), 16);
  const auto sums = hwy::AllocateAligned<float>(columns.size() * pitch);
  if (!sums) throw std::bad_alloc();
  for (Index k = 0; k < pitch; ++k) {
    for (Index i = 0; i < std::ssize(columns); ++i) {
      sums[i * pitch + k] = k < cell.z.size() ? voxels[columns[i].first_voxel + k * grid.slice_voxels()] : 0;
    }
  }
  const ViewLayout layout{projector.columns, batch.footprint->rows};
  for (Index view = batch.views.begin; view < batch.views.end; ++view) {
    const Image image{batch.pixels + (view - batch.views.begin) * layout.floats() + layout.offset(0, 0),
                      layout.pitch(),
                      static_cast<int>(layout.columns),
                      static_cast<int>(batch.footprint->first_rows[view]),
                      static_cast<int>(layout.rows),
                      static_cast<float>(projector.views[view].weight),
                      projector.distance_weighted};
    add_view(image, projector.views[view], grid, columns, cell.z, sums.get());
  }
  for (Index k = 0; k < cell.z.size(); ++k) {
    for (Index i = 0; i < std::ssize(columns); ++i) {
      voxels[columns[i].first_voxel + k * grid.slice_voxels()] = sums[i * pitch + k];
    }
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace tomonest::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomonest::cpu {

HWY_EXPORT(add_cell);
HWY_EXPORT(target_name);

void backproject(const Projector& projector, const Batch& batch, const Box& slab, float* voxels,
                 const Observer& observer) {
  const Tiling cells(slab, kCell);
  parallel_for(cells.count(), [&](Index i) {
    observer.check_stop();
    HWY_DYNAMIC_DISPATCH(add_cell)(projector, batch, cells[i], slab, voxels);
  });
}

std::string instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace tomonest::cpu
#endif
