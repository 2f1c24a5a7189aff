#include "reconstruction/projectors/cpu/backproject.hpp"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/core/parallel.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reconstruction/projectors/cpu/backproject.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "reconstruction/projectors/cpu/straight_lines.hpp"

HWY_BEFORE_NAMESPACE();
namespace tomonest::cpu::HWY_NAMESPACE {

/// The voxels of a cell that a thread sums, as lines along one axis.
struct Lines {
  int axis = 2;
  /// The cell's, widened to whole groups.
  Range span;
  /// Each line's voxel at the start of the cell.
  std::vector<std::array<Index, 3>> starts;
  /// Where each crosses the grid's middle along `axis`, in voxels from the centre. The last fills its group.
  std::array<std::vector<double>, 3> middles;
  /// Only on a helix.
  std::vector<HelixColumn> helix_columns;

  Index count() const { return std::ssize(starts); }
  /// With a gap, so that the lines' sums do not all fall in the same sets of the cache.
  Index pitch() const { return span.size() + kGroup; }
};

Lines lines_of(const SystemGeometry& geometry, const Box& cell) {
  const Grid& grid = geometry.grid;
  Lines lines;
  lines.axis = is_thin(geometry) ? 0 : 2;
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
  for (Index i = 0; geometry.is_helical() && i < lines.count(); ++i) {
    lines.helix_columns.push_back(
        geometry.helix.column_of(static_cast<float>(lines.middles[0][i]), static_cast<float>(lines.middles[1][i])));
  }
  for (std::vector<double>& middles : lines.middles) {
    if (!middles.empty()) middles.resize(round_up(lines.count(), kGroup), middles.back());
  }
  return lines;
}

/// A plane's values at the middles of the group that starts with line `first`.
HWY_INLINE std::array<float, kGroup> at_middles(const VoxelPlane& plane, const Lines& lines, Index first) {
  const double* x = &lines.middles[0][first];
  const double* y = &lines.middles[1][first];
  const double* z = &lines.middles[2][first];
  const auto [slope, at_center] = plane;
  std::array<float, kGroup> values{};
  for (int i = 0; i < kGroup; ++i)
    values[i] = static_cast<float>(slope.x * x[i] + slope.y * y[i] + slope.z * z[i] + at_center);
  return values;
}

/// Adds one view of a helix to a line along z, a run at a time.
HWY_FLATTEN void add_helical(Image image, const Line& line, const Group& group, const HelixWeights& helix,
                             const HelixColumn& column, const HelixView& view, float* sums) {
  static_assert(HelixWeights::kSlices == kGroup);
  image.weight /= image.distance_weighted ? line.depth : 1;
  image.distance_weighted = false;
  for (int start = 0; start < group.length; start += kGroup) {
    const float first = group.first + static_cast<float>(start);
    const auto add = [&](const auto& run) {
      std::array<float, kGroup> shares{};
      for (int k = 0; k < kGroup; ++k) shares[k] = run.at(k);
      add_any(image, line, first, kGroup, sums + start, shares.data());
    };
    helix.with_stride([&]<int kStride>() { helix.weigh<kStride>(column, view, first, add); });
  }
}

/// Adds one view to the group that starts with line `first`.
void add_view(const Image& image, const SystemGeometry& geometry, Index number, const Lines& lines, Index first,
              float* sums) {
  const DetectorFromVoxel& view = geometry.views[number];
  const Grid& grid = geometry.grid;
  // In pixels. A lean that moves no sample this far is a rounding error.
  constexpr double kNegligible = 1e-6;
  const auto slices = static_cast<double>(grid.size[2]);
  const auto step = [&](const VoxelPlane& plane) { return static_cast<float>(plane.slope[lines.axis]); };
  const Group group{.columns = at_middles(view.column, lines, first),
                    .rows = at_middles(view.row, lines, first),
                    .depths = at_middles(view.depth, lines, first),
                    .column_step = step(view.column),
                    .row_step = step(view.row),
                    .depth_step = step(view.depth),
                    .first = static_cast<float>(static_cast<double>(lines.span.begin) - grid.middle(lines.axis)),
                    .length = static_cast<int>(lines.span.size()),
                    .count = static_cast<int>(std::min<Index>(kGroup, lines.count() - first))};
  if (!geometry.is_helical() && lines.axis == 2 &&
      std::abs(view.depth.slope.z) * image.columns * slices < kNegligible && StraightLines::serve(group)) {
    StraightLines straight;
    if (std::abs(view.column.slope.z) * slices > kNegligible)
      return straight.add<true>(image, group, lines.pitch(), sums);
    return straight.add<false>(image, group, lines.pitch(), sums);
  }
  for (int i = 0; i < group.count; ++i) {
    const Line line{group.columns[i],  group.rows[i],  group.depths[i],
                    group.column_step, group.row_step, group.depth_step};
    if (geometry.is_helical()) {
      add_helical(image, line, group, geometry.helix, lines.helix_columns[first + i], geometry.helix_views[number],
                  sums + i * lines.pitch());
    } else {
      add_any(image, line, group.first, group.length, sums + i * lines.pitch());
    }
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
  const auto is_inside = [&](Index line, Index k) {
    if (lines.axis == 0) return geometry.mask.contains(cell.x.begin + k, lines.starts[line][1]);
    const auto slice = static_cast<float>(static_cast<double>(span.begin + k) - geometry.grid.middle(2));
    return lines.helix_columns.empty() || geometry.helix.keeps(lines.helix_columns[line], slice);
  };
  // Line by line through a few slices: more would not stay in the cache, where they all share the same sets.
  constexpr Index kSlices = 4;
  for (Index first = 0; first < span.size(); first += kSlices) {
    for (Index i = 0; i < std::ssize(offsets); ++i) {
      for (Index k = first; k < std::min(first + kSlices, span.size()); ++k) {
        if (is_inside(i, k)) use(sums[i * pitch + k], voxels[offsets[i] + k * stride]);
      }
    }
  }
}

void add_cell(const SystemGeometry& geometry, const Batch& batch, Range views, const Box& cell, const Box& slab,
              float* voxels) {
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
                 .weight = static_cast<float>(geometry.views[view].weight / batch.scale),
                 .distance_weighted = geometry.distance_weighted};
  };
  for (Index first = views.begin; first < views.end; first += kViewsAtOnce) {
    for (Index line = 0; line < lines.count(); line += kGroup) {
      for (Index view = first; view < std::min(first + kViewsAtOnce, views.end); ++view)
        add_view(image_of(view), geometry, view, lines, line, sums.get() + line * lines.pitch());
    }
  }
  for_each_voxel(geometry, lines, cell, slab, sums.get(), voxels, [](const float& sum, float& voxel) { voxel = sum; });
}

Index target_lanes() { return static_cast<Index>(hn::Lanes(Floats())); }

}  // namespace tomonest::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomonest::cpu {

HWY_EXPORT(add_cell);
HWY_EXPORT(target_lanes);

void backproject(const SystemGeometry& geometry, const Batch& batch, const Box& slab, float* voxels,
                 const Observer& observer) {
  const CellShape shape = is_thin(geometry) ? kThinCell : geometry.is_helical() ? kHelixCell : kCell;
  const Tiling layers(slab, {.x = kMaxSide, .y = kMaxSide, .z = shape.z});
  // On a helix, a view shows only some of the slices.
  std::vector<std::pair<Box, Range>> work;
  for (Index layer = 0; layer < layers.count(); ++layer) {
    const Range views = views_among(geometry, batch.views, layers[layer].z, kBilinearMargin);
    const Tiling cells(layers[layer], shape);
    for (Index i = 0; !views.empty() && i < cells.count(); ++i) work.emplace_back(cells[i], views);
  }
  parallel_for(std::ssize(work), [&](Index i) {
    observer.check_stop();
    HWY_DYNAMIC_DISPATCH(add_cell)(geometry, batch, work[i].second, work[i].first, slab, voxels);
  });
}

Index vector_lanes() { return HWY_DYNAMIC_DISPATCH(target_lanes)(); }

}  // namespace tomonest::cpu
#endif
