#include "reconstruction/projectors/strips/room.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tomonest::strips {
namespace {

/// The columns that a patch may span. Half floats still resolve 1/64 of a column there.
constexpr double kWidestPatch = 24;
/// What a Cut and a Patch can count.
constexpr int kMostStripRows = 255;
constexpr int kMostStripOffset = 65535;

/// From a brick's centre to its outermost voxels.
Vec3 reach_of(const Grid& grid) {
  const auto half = [&](int axis, Index side) {
    return static_cast<double>(std::min(side, round_up(grid.size[axis], kPatchSide)) - 1) / 2;
  };
  return {half(0, kBrickX), half(1, kBrickY), 0};
}

double across(Vec3 slope, Vec3 reach) { return std::abs(slope.x) * reach.x + std::abs(slope.y) * reach.y; }

/// Of the nearest voxel in any brick that has some inside the mask.
double least_depth(const SystemGeometry& geometry, const VoxelPlane& depth) {
  const Grid& grid = geometry.grid;
  double in_mask = std::numeric_limits<double>::infinity();
  for (const Vec3 corner : geometry.outline) in_mask = std::min(in_mask, depth.at(corner));
  const Vec3 padded{grid.middle(0) + kPatchSide, grid.middle(1) + kPatchSide, 0};
  return std::max(in_mask - 2 * across(depth.slope, reach_of(grid)), depth.at_center - across(depth.slope, padded));
}

/// The least and the greatest value that plane / depth takes at the centre of a brick whose strip reaches into
/// [0, size). `beyond` is how far a strip may reach.
std::array<double, 2> centres(const Grid& grid, const VoxelPlane& plane, const VoxelPlane& depth, Index size,
                              double beyond) {
  const std::array seen{-beyond, static_cast<double>(size) + beyond};
  std::array in_grid{seen[1], seen[0]};
  for (int corner = 0; corner < 8; ++corner) {
    const auto end = [&](int axis) { return (corner >> axis & 1) == 0 ? -grid.middle(axis) : grid.middle(axis) + 2; };
    const Vec3 place{end(0), end(1), end(2)};
    if (!(depth.at(place) > 0)) return seen;
    const double value = std::clamp(plane.at(place) / depth.at(place), seen[0], seen[1]);
    in_grid = {std::min(in_grid[0], value), std::max(in_grid[1], value)};
  }
  return in_grid;
}

/// As in WorstBrick. On a helix, each slice has its own few views, with their weights on the axis.
double steady_nearness(const SystemGeometry& geometry, const Upright& upright) {
  const Vec3 reach = reach_of(geometry.grid);
  const HelixWeights& helix = geometry.helix;
  // A half fan sees the rim from half a turn.
  if (!helix.opposites) return 2 / kPi * norm(upright.geometry.views[0].depth.slope) * norm(reach);
  const HelixColumn axis = geometry.is_helical() ? helix.column_at(0, 0) : HelixColumn{};
  const int heights = geometry.is_helical() ? 9 : 1;
  std::vector<double> found;
  for (int height = 0; height < heights; ++height) {
    const auto slice = static_cast<float>(geometry.grid.middle(2) * ((2.0 * height + 1) / heights - 1));
    Vec3 sum;
    double total = 0;
    for (Index i = 0; i < geometry.view_count(); ++i) {
      const auto add = [&](std::array<float, 1> weight) {
        sum = sum + weight[0] * upright.geometry.views[i].depth.slope;
        total += weight[0];
      };
      geometry.is_helical() ? helix.weigh_slices<1>(axis, geometry.helix_views[i], slice, 1, add) : add({1});
    }
    const Vec3 mean = total > 0 ? sum / total : Vec3{};
    found.push_back(geometry.is_helical() ? norm(mean) * norm(reach) : across(mean, reach));
  }
  return std::ranges::max(found);
}

/// Over the bricks whose centres lie within `columns` and `slices` of a view.
WorstBrick worst_within(const SystemGeometry& geometry, const Upright& upright, double columns, double slices) {
  const Vec3 reach = reach_of(geometry.grid);
  WorstBrick most;
  for (Index i = 0; i < geometry.view_count(); ++i) {
    const DetectorFromVoxel& view = upright.geometry.views[i];
    const double depth = least_depth(geometry, view.depth);
    if (!(depth > 0)) return {.width = std::numeric_limits<double>::infinity()};
    const double nearness = across(view.depth.slope, reach) / depth;
    const double step = view.row.slope.z / depth;
    // The image of a step d from a voxel that falls on u moves by (column - u depth) . d / depth.
    double steepest = 0;
    for (const double u : centres(geometry.grid, view.column, view.depth, upright.geometry.columns, columns)) {
      const Vec3 slope = (view.column.slope - u * view.depth.slope) / depth;
      most.width = std::max(most.width, 2 * across(slope, reach));
      most.spread = std::max(most.spread, across(slope, {1, 1, 0}));
      steepest = std::max(steepest, norm(slope));
    }
    for (const double v : centres(geometry.grid, view.row, view.depth, upright.geometry.rows, slices * step)) {
      const Vec3 slope = (1 + nearness) / view.row.slope.z * horizontal(view.row.slope - v * view.depth.slope);
      most.height = std::max(most.height, 2 * across(slope, reach));
      most.rise = std::max(most.rise, across(slope, {1, 1, 0}));
      steepest = std::max(steepest, norm(slope));
    }
    // A voxel lies up to 1.5 sqrt(2) from its patch's centre, and that up to 6 from the warp's.
    constexpr double kLever = 15;
    most.bend = std::max(most.bend, kLever * steepest * norm(view.depth.slope) / depth);
    most.nearness = std::max(most.nearness, nearness);
    most.nearness_on_axis = std::max(most.nearness_on_axis, across(view.depth.slope, reach));
    const PixelsFromTexels& pixels = upright.pixels[i];
    const double widest = std::max(pixels.width_at(0), pixels.width_at(static_cast<double>(geometry.rows)));
    most.rows_per_slice = std::max(most.rows_per_slice, step * std::abs(pixels.rows_per_texel) * widest * widest);
  }
  return most;
}

/// As level_grid.cuh counts.
Shape level_shape(const WorstBrick& most) {
  const int windows = (static_cast<int>((kPatchSide - 1) * most.spread + 0.1) + 2) / kChunk + 1;
  const int last_start = static_cast<int>((kLevelSide - kPatchSide) * most.spread + kSlack) + 2;
  return {.form = Form::level, .columns = last_start + windows * kChunk};
}

}  // namespace

WorstBrick worst_brick(const SystemGeometry& geometry, const Upright& upright) {
  // A brick beyond a view's edge still sees it if its strip reaches in, and the strip grows a little with the distance.
  constexpr double kReach = 0.6;
  const WorstBrick inside = worst_within(geometry, upright, 0, 0);
  if (!std::isfinite(inside.width)) return inside;
  WorstBrick most =
      worst_within(geometry, upright, kReach * inside.width + 2 * kChunk, kReach * (inside.height + 8 * kRuns[0]) + 4);
  most.steady_nearness = steady_nearness(geometry, upright);
  return most;
}

std::optional<Shape> shape_for(Form form, int run, const WorstBrick& most, Index shared_bytes) {
  const int rows = rows_per_slice(form);
  if (!std::isfinite(most.width) || (kPatchSide - 1) * most.spread > kWidestPatch) return std::nullopt;
  if (form == Form::level) {
    Shape shape = level_shape(most);
    if (Index{2} * shape.shared_bytes() <= shared_bytes) shape.groups = 2;
    return shape.shared_bytes() <= shared_bytes ? std::optional(shape) : std::nullopt;
  }
  // As cut.cuh and describe.cuh count.
  if (std::floor((kPatchSide - 1) * rows * most.rise) + 3 > kMostTaps || rows * most.bend >= kSlack)
    return std::nullopt;
  const int spare_lines = (static_cast<int>(rows * most.height + 2 * kSlack) + 3) / rows + 1;
  Shape shape{.form = form,
              .run = run,
              .columns = kChunk * (static_cast<int>(std::ceil((most.width + 1 + 2 * kSlack) / kChunk)) + 1),
              .lines = 8 * run - 1 + spare_lines};
  if (rows * shape.lines > kMostStripRows || (shape.lines + spare_lines) * shape.line_bytes() > kMostStripOffset)
    return std::nullopt;
  for (shape.stages = kMostStages; shape.stages >= kFewestStages; --shape.stages) {
    if (shape.shared_bytes() <= shared_bytes) return shape;
  }
  return std::nullopt;
}

}  // namespace tomonest::strips
