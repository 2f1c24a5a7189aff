#include "reconstruction/methods/iterative/region.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest {
namespace {

constexpr Index kCoarseness = Region::kCoarseness;
/// In coarse voxels: from the wanted ones to the hollow's edge, and from there to the fine grid's.
constexpr Index kMargin = 2;
constexpr Index kRim = 1;
/// Of the coarse detector.
constexpr Index kFewestColumns = 16;
/// Of the domain's voxels in a slice. A larger region gains too little.
constexpr double kLargestShare = 1.0 / 3;

Scan with_joined_columns(Scan scan, Index group) {
  const Index columns = scan.columns / group;
  for (View& view : scan.views) {
    view.detector_center =
        scan.pixel(view, static_cast<double>(columns * group - 1) / 2, static_cast<double>(scan.rows - 1) / 2);
    view.column_step = static_cast<double>(group) * view.column_step;
  }
  scan.columns = columns;
  return scan;
}

/// Along one axis: the coarse voxels that the wanted ones lie in.
Range cells_under(const Grid& wanted, const Grid& all, int axis) {
  const auto cell_at = [&](double mm) {
    const double place = (mm - all.position(axis, -0.5)) / (kCoarseness * all.voxel_mm[axis]);
    return static_cast<Index>(std::floor(std::clamp<double>(place, -kMaxSide, kMaxSide)));
  };
  return {cell_at(wanted.position(axis, 0)),
          cell_at(wanted.position(axis, static_cast<double>(wanted.size[axis] - 1))) + 1};
}

}  // namespace

std::optional<Region> region_in(const Domain& domain, const Grid& wanted) {
  const Grid& all = domain.grid;
  if (!domain.has_all_directions || domain.scan.columns < kFewestColumns * kCoarseness) return std::nullopt;
  Region region{.fine = domain, .coarse = domain};
  for (const int axis : {0, 1}) {
    const Range cells{0, ceil_div(all.size[axis], kCoarseness)};
    const Range under = cells_under(wanted, all, axis);
    const Range hollow = cells & Range{under.begin - kMargin, under.end + kMargin};
    if (hollow.empty()) return std::nullopt;
    const Range fine =
        Range{0, all.size[axis]} & Range{(hollow.begin - kRim) * kCoarseness, (hollow.end + kRim) * kCoarseness};
    region.coarse_hollow[axis] = hollow;
    region.fine_hollow[axis] = Range{hollow.begin * kCoarseness, hollow.end * kCoarseness}.shifted(-fine.begin);
    const auto cover = [&](Grid& grid, Range voxels, Index width) {
      grid.size[axis] = voxels.size() / width;
      grid.voxel_mm[axis] = static_cast<double>(width) * all.voxel_mm[axis];
      grid.center_mm[axis] = all.position(axis, static_cast<double>(voxels.begin + voxels.end - 1) / 2);
    };
    cover(region.coarse.grid, {0, cells.end * kCoarseness}, kCoarseness);
    cover(region.fine.grid, fine, 1);
  }
  if (static_cast<double>(region.fine.grid.slice_voxels()) > kLargestShare * static_cast<double>(all.slice_voxels()))
    return std::nullopt;
  region.coarse_hollow.z = region.fine_hollow.z = {0, kMaxSide};
  pad_rows(region.coarse.grid);
  region.coarse.scan = with_joined_columns(domain.scan, kCoarseness);
  if (domain.scan.rows > 1) span_crossed_slices(region.fine);
  region.fine.wanted_slices = slices_around(region.fine.grid, wanted);
  return region;
}

}  // namespace tomonest
