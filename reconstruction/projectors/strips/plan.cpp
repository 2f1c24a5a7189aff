#include "reconstruction/projectors/strips/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "reconstruction/device/device_info.hpp"
#include "reconstruction/projectors/strips/edge_error.hpp"

namespace tomonest::strips {
namespace {

// Where `auto` takes strips: see docs/sampling.md.
/// The noise's variance over that of `exact`. More is taken only where the RMSE would be above `exact`'s without it.
constexpr std::array kNoises{1.0, 1.04, 1.08, 1.12};
/// Over a short scan the slips do not cancel, and what is left would show as a step from one brick to the next. It may
/// be as large as a packed sample's error.
constexpr double kMostShift = 0.1;
/// A view's noise varies twofold with the phase, and n multiples of the golden ratio even that out to about 1 / n.
constexpr Index kFewestViews = 64;
/// A tensor core drops what it cannot add, which is half of 2^-23 of the sum on average. A pair of views takes about
/// three products, and a growing sum has half of its size on average. So this many lose 0.04% of a level.
constexpr Index kMostViews = 8192;
/// No brick in use slips by more slices than this, wherever it lies.
constexpr double kMostUsableSlip = 1;
/// The texel rows that a strip can count, with its 12 bits after the point.
constexpr Index kMostTexelRows = 500'000;

// An H100's times, from `tomonest-bench backproject`.
/// To make a byte of an upright view, with its share of filling the texture.
constexpr double kByteSeconds = 1.5e-12;
/// To add a view to a brick, and more for each slice of its run.
constexpr double kViewSeconds = 2.9e-9;
constexpr double kRunSeconds = 4.5e-10;
/// Loading a brick before a batch and storing it after takes as long as this many views.
constexpr Index kRevisitViews = 12;
/// The wait for a full batch's last bricks.
constexpr double kBatchSeconds = 1e-3;
/// By their data sheets, the other GPUs' tensor cores take 8 clocks of about 1.9 GHz for a product with float32 sums.
/// A view takes 1.2 products for each patch and slice of a run.
constexpr double kSlowRunSeconds = 8 / 1.9e9 * 1.2 * kWarps * kWarpPatches / kH100Multiprocessors;

/// The A100, the H100 and the B200, with their kin.
bool has_full_tensor_cores(int architecture) {
  return architecture == 80 || architecture / 10 == 9 || architecture / 10 == 10;
}

/// The largest over all views and all bricks that see them.
struct WorstBrick {
  /// A brick's image, in texels across and in slices down.
  double width = 0;
  double height = 0;
  /// The share by which a voxel's distance from the source differs from that of its brick's centre.
  double nearness = 0;
  double nearness_on_axis = 0;
  /// The same of its mean over the views.
  double steady_nearness = 0;
  /// The error of taking a warp's slopes for each of its patches, in texels or slices.
  double bend = 0;
  double rows_per_slice = 0;
};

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

/// Over the bricks of `shape`.
WorstBrick worst_brick(const SystemGeometry& geometry, const Upright& upright, const Shape& shape) {
  const Vec3 reach = reach_of(geometry.grid);
  WorstBrick most;
  Vec3 mean_slope;
  for (const DetectorFromVoxel& view : upright.geometry.views)
    mean_slope = mean_slope + view.depth.slope / static_cast<double>(geometry.view_count());
  most.steady_nearness = across(mean_slope, reach);
  for (Index i = 0; i < geometry.view_count(); ++i) {
    const DetectorFromVoxel& view = upright.geometry.views[i];
    const double depth = least_depth(geometry, view.depth);
    if (!(depth > 0)) return {.width = std::numeric_limits<double>::infinity()};
    const double nearness = across(view.depth.slope, reach) / depth;
    const double step = view.row.slope.z / depth;
    // The image of a step d from a voxel that falls on u moves by (column - u depth) . d / depth.
    double steepest = 0;
    for (const double u :
         centres(geometry.grid, view.column, view.depth, upright.geometry.columns, shape.columns / 2.0)) {
      const Vec3 slope = (view.column.slope - u * view.depth.slope) / depth;
      most.width = std::max(most.width, 2 * across(slope, reach));
      steepest = std::max(steepest, norm(slope));
    }
    for (const double v :
         centres(geometry.grid, view.row, view.depth, upright.geometry.rows, (shape.rows / 2.0 + 2) * step)) {
      const Vec3 slope = (1 + nearness) / view.row.slope.z * horizontal(view.row.slope - v * view.depth.slope);
      most.height = std::max(most.height, 2 * across(slope, reach));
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

/// From a brick's middle slice to its last.
double half_depth(const Shape& shape, const Grid& grid) {
  return static_cast<double>(std::min<Index>(shape.depth(), grid.size[2]) - 1) / 2;
}

/// Empty if samples stay near enough to their slices.
std::string slip_of(const Shape& shape, const Grid& grid, const WorstBrick& most) {
  const double slip = half_depth(shape, grid) * most.nearness_on_axis;
  if (slip <= kMostSlip && half_depth(shape, grid) * most.steady_nearness <= kMostShift) return "";
  return fmt::format("the source is so near that samples slip by {:.2f} slices", slip);
}

/// As describe.cuh counts.
bool has_room(const Shape& shape, const WorstBrick& most) {
  const double columns = kChunk * (std::ceil((most.width + 1 + 2 * kSlack) / kChunk) + 1);
  const double rows = shape.depth() + 3 + std::floor(most.height + 2 * kSlack);
  return columns <= shape.columns && rows <= shape.rows && most.bend < kSlack;
}

/// The slices beyond its own that a voxel may sample: the next tap, the nearest texel, the slack and the slip.
double border_for(double slip) { return 1 + 1.0 / kOversampling + kSlack + slip; }

/// A shape that has room for a scan's strips.
struct Fit {
  /// As in Plan.
  int shape = 0;
  Index margin = 0;
  /// As `slip_of` gives it.
  std::string slip;
};

/// The fastest shape whose samples stay near their slices, or else the most accurate.
std::optional<Fit> best_fit(const SystemGeometry& geometry, const Upright& upright, Index shared_bytes) {
  if (upright.geometry.rows > kMostTexelRows) return std::nullopt;
  std::optional<Fit> fit;
  for (int number = 0; number < std::ssize(kShapes); ++number) {
    const Shape& shape = kShapes[number];
    if (shape.shared_bytes() > shared_bytes) continue;
    const WorstBrick most = worst_brick(geometry, upright, shape);
    const double slip = half_depth(shape, geometry.grid) * most.nearness;
    if (!has_room(shape, most) || slip > kMostUsableSlip) continue;
    const auto rows = static_cast<Index>(std::ceil(border_for(slip) * most.rows_per_slice));
    fit = Fit{.shape = number, .margin = rows + kTaps - kTapsBefore, .slip = slip_of(shape, geometry.grid, most)};
    if (fit->slip.empty()) break;
  }
  return fit;
}

/// Sets the taps with the least noise that are as accurate as `exact`, or else the most accurate ones.
void choose_taps(Plan& plan, const EdgeError& model, const EdgeError& middle) {
  const int depth = kShapes[plan.shape].depth();
  plan.error_ratio = std::numeric_limits<double>::infinity();
  for (const double noise : kNoises) {
    const Taps rows = row_taps(plan.upright.level ? 0 : model.rows_per_slice(), noise * model.exact_noise());
    const Taps columns = plan.upright.sheared ? column_taps(noise) : Taps{};
    const double ratio = std::max(model.ratio(depth, rows, columns), middle.ratio(depth, rows, columns));
    if (ratio >= plan.error_ratio) return;
    plan.row_taps = rows;
    plan.column_taps = columns;
    plan.error_ratio = ratio;
    if (ratio <= 1) return;
  }
}

std::string inaccuracy_of(const Plan& plan, double rows_per_slice, const std::string& slip) {
  const Index views = plan.upright.geometry.view_count();
  const bool dithered = !plan.upright.level || plan.upright.sheared;
  if (views < kFewestViews && dithered) return fmt::format("there are fewer than {} views", kFewestViews);
  if (!slip.empty()) return slip;
  if (plan.error_ratio > 1) {
    return fmt::format("with {:.2g} detector rows to a voxel, edges would have about {:.0f}% more error",
                       rows_per_slice, std::ceil(100 * (plan.error_ratio - 1)));
  }
  return views > kMostViews ? fmt::format("there are more than {} views", kMostViews) : "";
}

double stretch_of(const SystemGeometry& geometry, const Upright& upright) {
  double most = 0;
  for (const PixelsFromTexels& pixels : upright.pixels) {
    const double narrowest =
        std::min(pixels.width_at(-kTaps), pixels.width_at(static_cast<double>(geometry.rows + kTaps)));
    most = std::max(most, 1 / std::abs(pixels.rows_per_texel) / (narrowest * narrowest));
  }
  return most;
}

}  // namespace

Index Plan::texel_rows(Index rows) const {
  return std::min(upright.geometry.rows, static_cast<Index>(static_cast<double>(rows + kTaps) * stretch) + 2);
}

Index Plan::view_bytes(Index rows) const { return 2 * upright.geometry.columns * texel_rows(rows); }

double Plan::seconds(const Capacity& capacity, int multiprocessors, int architecture) const {
  const Shape& room = kShapes[shape];
  const Tiling bricks(upright.geometry.grid.box_of({0, capacity.slices}), {kBrickX, kBrickY, room.depth()});
  const Index visits = std::max<Index>(bricks.count(), multiprocessors) * (capacity.views + kRevisitViews);
  const double per_run = has_full_tensor_cores(architecture) ? kRunSeconds : kSlowRunSeconds;
  const double launching = kBatchSeconds * static_cast<double>(capacity.views) / kMostBatch;
  return launching + kByteSeconds * static_cast<double>(capacity.views * view_bytes(capacity.rows)) +
         (kViewSeconds + room.run * per_run) * static_cast<double>(visits);
}

Index most_margin(const SystemGeometry& geometry) {
  if (geometry.is_helical() || !can_stand_upright(geometry)) return 0;
  const Upright upright = stand_upright(geometry, border_for(kMostUsableSlip));
  Index most = 0;
  for (const Shape& shape : kShapes) {
    if (const std::optional<Fit> fit = best_fit(geometry, upright, shape.shared_bytes()))
      most = std::max(most, fit->margin);
  }
  return most;
}

Plan plan_for(const SystemGeometry& geometry, Index shared_bytes) {
  if (geometry.is_helical()) return {.inaccuracy = "a helix weights each voxel on its own", .usable = false};
  if (!can_stand_upright(geometry)) return {.inaccuracy = "the detector is rolled or tilted too far", .usable = false};
  Plan plan{.upright = stand_upright(geometry, border_for(kMostUsableSlip))};
  const std::optional<Fit> fit = best_fit(geometry, plan.upright, shared_bytes);
  if (!fit) return {.inaccuracy = "voxels span too many pixels, or the source is too near", .usable = false};

  plan.shape = fit->shape;
  plan.margin = fit->margin;
  plan.stretch = stretch_of(geometry, plan.upright);
  const EdgeError model(geometry, plan.upright, 1);
  // Near the middle of a narrow cone, voxels keep their places between rows, and `exact` may be sharper than elsewhere.
  choose_taps(plan, model, EdgeError(geometry, plan.upright, 0.5));
  plan.inaccuracy = inaccuracy_of(plan, model.rows_per_slice(), fit->slip);
  return plan;
}

}  // namespace tomonest::strips
