#include "reconstruction/projectors/strips/pair_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace tomonest::strips {
namespace {

/// A pixel is made from the texels that lie within this many of it: two for a cubic, and one to sharpen.
constexpr Index kReach = 3;
/// More rows to a slice would only cost more atomic additions.
constexpr double kMostRowsPerSlice = 1.5;
/// Near the source there are more, and the transpose gathers them from both sides. The rest is for rounding.
constexpr double kMostRowsPerSample = 0.98 * kMostRowTaps / 2;
/// Sharpening by more would raise fine detail by over 60%.
constexpr double kMostSharpening = 0.15;
/// From a pillar's centre to its outermost voxels.
constexpr double kPillarReach = (kPillarSide - 1) / 2.0;
/// A patch then keeps to two chunks. A little is left for rounding.
constexpr double kWidestPillar = kStripColumns - 1.1;
/// `auto` takes the pair for a voxel of this many pixels. A wider one needs texels that are coarser than the pixels,
/// and with a narrower one `exact`, which goes ray by ray, has less to do.
constexpr std::array kPairedPixels{0.75, 1.35};
/// With fewer slices to a pillar, `exact` is as fast.
constexpr Index kFewestSlices = 16;

double sum_of_sizes(Vec3 slope) { return std::abs(slope.x) + std::abs(slope.y); }

/// Of any pillar's centre.
double least_depth(const SystemGeometry& geometry, const DetectorFromVoxel& view) {
  double depth = std::numeric_limits<double>::infinity();
  for (const Vec3 corner : geometry.outline) depth = std::min(depth, view.depth.at(corner));
  return depth - kPillarReach * sum_of_sizes(view.depth.slope);
}

/// Over all views and all pillars that they see.
struct WorstPillar {
  /// A pillar's image with its tents, in texels.
  double width = 0;
  /// As kMostRise counts it.
  double rise = 0;
  /// The share by which a voxel's distance from the source differs from that of its pillar's centre, on the axis.
  double nearness = 0;
};

WorstPillar worst_pillar(const PairPlan& plan, Index detector_rows) {
  const SystemGeometry& geometry = plan.upright;
  WorstPillar most;
  for (Index i = 0; i < geometry.view_count(); ++i) {
    const DetectorFromVoxel& view = geometry.views[i];
    const double nearness = kPillarReach * sum_of_sizes(view.depth.slope);
    const double depth = least_depth(geometry, view);
    if (!(depth > 2 * nearness)) return {.rise = std::numeric_limits<double>::infinity()};
    const double bulge = depth / (depth - nearness);
    for (const double column : {-kStripColumns / 2.0, static_cast<double>(geometry.columns) + kStripColumns / 2.0}) {
      const Vec3 slope = bulge / depth * (view.column.slope - column * view.depth.slope);
      const double tent = std::max(std::abs(slope.x), std::abs(slope.y));
      most.width = std::max(most.width, 2 * kPillarReach * sum_of_sizes(slope) + 2 * tent);
    }
    // A pillar's centre lies near a slice of the grid, and its strip reaches the detector.
    const double beyond = (kMostPillarDepth + kExtraSamples + 2) / 2.0 * view.row.slope.z / depth + 2 * kReach;
    const auto [low, high] =
        std::minmax({plan.pixels[i].texel_row(0), plan.pixels[i].texel_row(static_cast<double>(detector_rows - 1))});
    for (Vec3 corner : geometry.outline) {
      for (const double z : {-geometry.grid.middle(2), geometry.grid.middle(2)}) {
        corner.z = z;
        const double row =
            std::clamp(view.row.at(corner) / (view.depth.at(corner) - nearness), low - beyond, high + beyond);
        const double rise = sum_of_sizes(view.row.slope - row * view.depth.slope) / view.row.slope.z;
        most.rise = std::max(most.rise, bulge * bulge * rise);
      }
    }
    most.nearness = std::max(most.nearness, nearness);
  }
  return most;
}

/// Sets the views, with texels that are `column_pitch` wide.
void stand_views(const SystemGeometry& geometry, PairPlan& plan) {
  Upright upright = without_views(geometry);
  Upright unpitched = upright;
  plan.resampled = upright.sheared || plan.column_pitch > 1;
  plan.dithered = !upright.level;
  plan.sharpening.clear();
  for (const DetectorFromVoxel& view : geometry.views) {
    // A tilt changes the depths, so they are those of a view that has been stood up.
    stand(geometry, view, 1, unpitched);
    const double most_rows = kMostRowsPerSample * least_depth(geometry, unpitched.geometry.views.back());
    const double row_pitch = std::max(std::abs(view.row.slope.z) / std::clamp(most_rows, 0.1, kMostRowsPerSlice), 1.0);
    plan.resampled = plan.resampled || row_pitch > 1;
    stand(geometry, view, row_pitch, upright);
    DetectorFromVoxel& stood = upright.geometry.views.back();
    PixelsFromTexels& pixels = upright.pixels.back();
    double first = std::numeric_limits<double>::infinity();
    double last = -first;
    for (const double row : {0.0, static_cast<double>(geometry.rows - 1)}) {
      first = std::min(first, -pixels.first_column_at(row) / pixels.width_at(row));
      last = std::max(last,
                      (static_cast<double>(geometry.columns - 1) - pixels.first_column_at(row)) / pixels.width_at(row));
      plan.stretch = std::max(plan.stretch, 1 / (pixels.width_at(row) * pixels.width_at(row)));
    }
    first = std::floor(first) - 2 * std::ceil(plan.column_pitch);
    renumber(stood, pixels, first, -pixels.middle_row);
    stood.column = {stood.column.slope / plan.column_pitch, stood.column.at_center / plan.column_pitch};
    const auto columns = static_cast<Index>((last - first) / plan.column_pitch) + kReach;
    upright.geometry.columns = std::max(upright.geometry.columns, round_up(columns, kStripColumns));
    plan.dithered = plan.dithered || std::abs(stood.row.slope.z - 1) > 1e-6;
    // Linear interpolation at any phase blurs with a variance of 1 / 6, and a share s of each neighbour takes back 2 s.
    plan.sharpening.push_back(
        static_cast<float>(std::min(stood.row.slope.z * stood.row.slope.z / 12, kMostSharpening)));
  }
  if (!plan.dithered) std::fill(plan.sharpening.begin(), plan.sharpening.end(), 0.0F);
  plan.upright = std::move(upright.geometry);
  plan.pixels = std::move(upright.pixels);
}

std::string inaccuracy_of(const SystemGeometry& geometry, Index depth) {
  if (depth < kFewestSlices) return "the volume has too few slices, or the source is too near";
  for (const DetectorFromVoxel& view : geometry.views) {
    const double column = view.column.at_center / view.depth.at_center;
    for (const double pixels : {norm(view.column.slope - column * view.depth.slope), std::abs(view.row.slope.z)}) {
      if (pixels < kPairedPixels[0] || pixels > kPairedPixels[1])
        return fmt::format("a voxel spans {:.2g} pixels", pixels);
    }
  }
  return "";
}

}  // namespace

Index PairPlan::texel_rows(Index rows) const {
  // The last few stay zero, so that the transpose checks no row.
  return static_cast<Index>(static_cast<double>(rows) * stretch) + 2 * kReach + 1 + kMostRowTaps;
}

int PairPlan::first_texel_row(Index view, Range rows) const {
  const Index lowest = pixels[view].rows_per_texel > 0 ? rows.begin : rows.end - 1;
  return static_cast<int>(std::floor(pixels[view].texel_row(static_cast<double>(lowest))) - kReach);
}

PairPlan pair_plan_for(const RayGeometry& geometry) {
  const SystemGeometry& system = geometry.system;
  if (!can_stand_upright(system)) return {.inaccuracy = kLeansTooFar, .usable = false};
  PairPlan plan;
  stand_views(system, plan);
  WorstPillar most = worst_pillar(plan, system.rows);
  for (int tries = 0; tries < 8 && most.width > kWidestPillar; ++tries) {
    plan.column_pitch *= 1.01 * most.width / kWidestPillar;
    stand_views(system, plan);
    most = worst_pillar(plan, system.rows);
  }
  if (most.rise > kMostRise || most.width > kWidestPillar)
    return {.inaccuracy = "rays are too steep, or the source is too near", .usable = false};

  const Index slices = system.grid.size[2];
  const auto deepest = static_cast<Index>(std::min<double>(2 * kMostSlip / most.nearness + 1, kMostPillarDepth));
  plan.depth = ceil_div(slices, ceil_div(slices, deepest));
  // A voxel reaches one sample of a strip, that the next, and a pixel three texels. The rest is for the slip.
  plan.margin = 5 * geometry.margin;
  const Vec3 mm = system.grid.voxel_mm;
  plan.texel_mm = std::exp2(std::ceil(std::log2(std::max({mm.x, mm.y, mm.z}) * plan.column_pitch)));
  plan.inaccuracy = inaccuracy_of(system, plan.depth);
  return plan;
}

}  // namespace tomonest::strips
