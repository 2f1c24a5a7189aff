#include "reconstruction/projectors/strips/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "reconstruction/device/device_info.hpp"
#include "reconstruction/projectors/strips/edge_error.hpp"
#include "reconstruction/projectors/strips/room.hpp"

namespace tomonest::strips {
namespace {

// Where `auto` takes strips: see docs/sampling.md.
/// The noise's variance over that of `exact`. More is taken only where the RMSE would be above `exact`'s without it.
constexpr std::array kNoises{1.0, 1.04, 1.08, 1.12};
/// Over a short scan the slips do not cancel, and what is left would show as a step from one brick to the next. It may
/// be as large as a packed sample's error.
constexpr double kMostShift = 0.1;
/// On a helix they do not either. With this much, the steps are smaller than the other differences from `exact`.
constexpr double kMostHelicalShift = 0.04;
/// A view's noise varies twofold with the phase, and n multiples of the golden ratio even that out to about 1 / n.
constexpr Index kFewestViews = 64;
/// A tensor core drops what it cannot add, which is half of 2^-23 of the sum on average. A pair of views takes about
/// three products, and a growing sum has half of its size on average. So this many lose 0.04% of a level.
constexpr Index kMostViews = 8192;
/// No brick in use slips by more slices than this, wherever it lies.
constexpr double kMostUsableSlip = 1;
/// The texel rows that a strip can count, with its 12 bits after the point.
constexpr Index kMostTexelRows = 500'000;

/// On a helix, the share of a voxel's weight that may go to rows that the detector does not have.
constexpr double kMostLostWeight = 3e-4;

// An H100's times, from `tomonest-bench backproject`.
/// To make a byte of an upright view, with its share of filling the texture.
constexpr double kByteSeconds = 1.2e-12;
/// To add a window of a view to a brick, and more for each matrix product that a patch takes for that.
constexpr double kViewSeconds = 2.1e-9;
constexpr double kProductSeconds = 3.2e-10;
constexpr double kLevelViewSeconds = 1e-9;
/// Fine strips share no loads between their taps.
constexpr double kFineCost = 1.35;
/// Helical ones are multiplied by their weights.
constexpr double kHelicalCost = 1.4;
/// Loading a brick before a batch and storing it after takes as long as this many views.
constexpr Index kRevisitViews = 12;
/// The wait for a full batch's last bricks.
constexpr double kBatchSeconds = 5e-4;
/// By their data sheets, the other GPUs' tensor cores take 8 clocks of about 1.9 GHz for a product with float32 sums.
constexpr double kSlowProductSeconds = 8 / 1.9e9 * kWarps * kWarpPatches / kH100Multiprocessors;

/// The A100, the H100 and the B200, with their kin.
bool has_full_tensor_cores(int architecture) {
  return architecture == 80 || architecture / 10 == 9 || architecture / 10 == 10;
}

/// A typical patch has half the worst one's rise, and three quarters of its width.
Work work_of(const Shape& shape, const WorstBrick& most) {
  const double windows = std::max((0.75 * (kPatchSide - 1) * most.spread + 3) / kChunk, 1.0);
  if (shape.form == Form::level)
    return {.windows = windows, .products = 1.0 * kLevelSide * kLevelSide / (kBrickX * kBrickY)};
  const double taps = 2 + 0.5 * (kPatchSide - 1) * rows_per_slice(shape.form) * most.rise;
  return {.windows = windows, .products = shape.run * taps / 2};
}

/// To add one view to `slices`.
double view_seconds(const Shape& shape, Work work, const Grid& grid, Index slices, int multiprocessors,
                    int architecture) {
  const Index bricks = std::max<Index>(Tiling(grid.box_of({0, slices}), shape.brick()).count(), multiprocessors);
  double window = shape.form == Form::level ? kLevelViewSeconds : kViewSeconds + work.products * kProductSeconds;
  if (shape.form == Form::fine) window *= kFineCost;
  if (shape.form == Form::helical) window *= kHelicalCost;
  if (!has_full_tensor_cores(architecture)) window += work.products * kSlowProductSeconds;
  return static_cast<double>(bricks) * work.windows * window;
}

/// From a brick's middle slice to its last.
double half_depth(const Shape& shape, const Grid& grid) {
  return static_cast<double>(std::min<Index>(shape.depth(), grid.size[2]) - 1) / 2;
}

/// A helix's weights are those of the middle of a group of voxels. Its other voxels may lie beyond the detector's spare
/// rows, where the weight has begun to rise like a parabola. This is what they lose by that.
double lost_weight(const SystemGeometry& geometry, const Shape& shape, const WorstBrick& most) {
  const HelixWeights& helix = geometry.helix;
  double depth = 1;
  for (const Vec3 corner : geometry.outline) depth = std::min(depth, geometry.views[0].depth.at(corner));
  const double slices = (shape.run * runs_weighed(shape.run) - 1) / 2.0 + (kPatchSide - 1) / 2.0 * most.rise + 1;
  const double beyond = std::max(slices * helix.z_from[0] / depth - helix.spare, 0.0);
  return std::pow(beyond / helix.fade, 2) * beyond / (helix.high - helix.low);
}

/// Empty unless bricks of this shape are too deep for the scan.
std::string why_too_deep(const SystemGeometry& geometry, const Shape& shape, const WorstBrick& most) {
  const double reach = half_depth(shape, geometry.grid);
  const double most_shift = geometry.is_helical() ? kMostHelicalShift : kMostShift;
  if (reach * most.nearness_on_axis > kMostSlip || reach * most.steady_nearness > most_shift)
    return fmt::format("the source is so near that samples slip by {:.2f} slices", reach * most.nearness_on_axis);
  if (geometry.is_helical() && lost_weight(geometry, shape, most) > kMostLostWeight)
    return "the detector spans too few slices of the helix";
  return "";
}

/// A voxel may sample these slices beyond its own: the next tap, the nearest texel, the slack and the slip.
double border_for(double slip) { return 1 + 1.0 / kOversampling + kSlack + slip; }

Index margin_for(double slip, const WorstBrick& most) {
  return static_cast<Index>(std::ceil(border_for(slip) * most.rows_per_slice)) + kTaps - kTapsBefore;
}

/// A shape that has room for a scan's strips.
struct Fit {
  Shape shape;
  /// As in Plan.
  Work work;
  Index margin = 0;
  std::string why_too_deep;
};

/// The shapes that are shallow enough, from the fastest on. If there is none, the shallowest.
std::vector<Fit> fits_of(const SystemGeometry& geometry, const Upright& upright, Form form, Index shared_bytes) {
  if (upright.geometry.rows > kMostTexelRows) return {};
  const Grid& grid = geometry.grid;
  const WorstBrick most = worst_brick(geometry, upright);
  std::vector<Fit> fits;
  for (const int run : kRuns) {
    const std::optional<Shape> shape = shape_for(form, run, most, shared_bytes);
    if (!shape) continue;
    const double slip = half_depth(*shape, grid) * most.nearness;
    if (slip > kMostUsableSlip) continue;
    if (!fits.empty() && !fits.back().why_too_deep.empty()) fits.pop_back();
    fits.push_back({*shape, work_of(*shape, most), margin_for(slip, most), why_too_deep(geometry, *shape, most)});
    if (form == Form::level) break;
  }
  std::ranges::stable_sort(
      fits, {}, [&](const Fit& fit) { return view_seconds(fit.shape, fit.work, grid, grid.size[2], 1, 90); });
  return fits;
}

/// Sets the taps with the least noise that are as accurate as `exact`, or else the most accurate ones.
void choose_taps(Plan& plan, const SystemGeometry& geometry, const EdgeError& model, const EdgeError& middle) {
  const Covariance down = averaged_noise(geometry.averaged.rows, false);
  const Covariance along = averaged_noise(geometry.averaged.columns, true);
  plan.error_ratio = std::numeric_limits<double>::infinity();
  for (const double noise : kNoises) {
    const Taps rows = row_taps(model.rows_apart(), noise * std::lerp(down[1], 1.0, model.exact_noise()), down);
    const Taps columns = plan.upright.sheared ? column_taps(noise, along) : Taps{};
    const int depth = plan.shape.depth();
    const double ratio = std::max(model.ratio(depth, rows, columns), middle.ratio(depth, rows, columns));
    if (ratio >= plan.error_ratio) return;
    plan.row_taps = rows;
    plan.column_taps = columns;
    plan.error_ratio = ratio;
    if (ratio <= 1) return;
  }
}

/// Empty unless the count of views rules strips out.
std::string why_not_for_views(const SystemGeometry& geometry, const Upright& upright) {
  const Index middle = geometry.grid.size[2] / 2;
  const Index views = views_among(geometry, {0, geometry.view_count()}, {middle, middle + 1}, 0).size();
  if (views < kFewestViews && (!upright.level || upright.sheared))
    return fmt::format("there are fewer than {} views", kFewestViews);
  // A level pair of views takes one product.
  const Index most = upright.level ? 2 * kMostViews : kMostViews;
  return views > most ? fmt::format("there are more than {} views", most) : "";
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

/// The fastest plan with these rows of a strip for each slice that is as accurate as `exact`, or else the most accurate
/// one.
Plan plan_with(const SystemGeometry& geometry, int strip_rows, Index shared_bytes) {
  Plan plan{.upright = stand_upright(geometry, border_for(kMostUsableSlip), strip_rows)};
  const Form form = plan.upright.level      ? Form::level
                    : geometry.is_helical() ? Form::helical
                    : strip_rows == 2       ? Form::fine
                                            : Form::plain;
  const std::vector<Fit> fits = fits_of(geometry, plan.upright, form, shared_bytes);
  if (fits.empty()) {
    return {.inaccuracy = "voxels span too many pixels, rays are too steep, or the source is too near",
            .usable = false};
  }
  plan.stretch = stretch_of(geometry, plan.upright);
  const EdgeError model(geometry, plan.upright, 1);
  // Near the middle of a narrow cone, voxels keep their places between rows, and `exact` may be sharper than elsewhere.
  const EdgeError middle(geometry, plan.upright, 0.5);
  for (const Fit& fit : fits) {
    plan.shape = fit.shape;
    plan.work = fit.work;
    plan.margin = fit.margin;
    plan.inaccuracy = fit.why_too_deep;
    choose_taps(plan, geometry, model, middle);
    // Only beside the small errors of fine strips does the slip count for much.
    if (plan.error_ratio <= 1 || form != Form::fine) break;
  }
  if (plan.inaccuracy.empty() && plan.error_ratio > 1) {
    plan.inaccuracy = fmt::format("with {:.2g} detector rows to a voxel, edges would have about {:.0f}% more error",
                                  model.rows_per_slice(), std::ceil(100 * (plan.error_ratio - 1)));
  }
  if (std::string why = why_not_for_views(geometry, plan.upright); !why.empty()) plan.inaccuracy = std::move(why);
  return plan;
}

}  // namespace

Index Plan::texel_rows(Index rows) const {
  return std::min(upright.geometry.rows, static_cast<Index>(static_cast<double>(rows + kTaps) * stretch) + 2);
}

Index Plan::view_bytes(const Capacity& capacity) const {
  // A slab may start and end within a brick.
  const Index rows =
      upright.level ? round_up(capacity.slices - 1, kLevelDepth) + kLevelDepth : texel_rows(capacity.rows);
  return 2 * upright.geometry.columns * rows;
}

double Plan::seconds(const Capacity& capacity, int multiprocessors, int architecture) const {
  const double launching = kBatchSeconds * static_cast<double>(capacity.views) / kMostBatch;
  return launching + kByteSeconds * static_cast<double>(capacity.views * view_bytes(capacity)) +
         view_seconds(shape, work, upright.geometry.grid, capacity.slices, multiprocessors, architecture) *
             static_cast<double>(capacity.views + kRevisitViews);
}

Index most_margin(const SystemGeometry& geometry) {
  if (!can_stand_upright(geometry)) return 0;
  const WorstBrick most = worst_brick(geometry, stand_upright(geometry, border_for(kMostUsableSlip)));
  return margin_for(std::min(half_depth({.run = kRuns[0]}, geometry.grid) * most.nearness, kMostUsableSlip), most);
}

Plan plain_plan_for(const SystemGeometry& geometry, Index shared_bytes) {
  if (!can_stand_upright(geometry)) return {.inaccuracy = kLeansTooFar, .usable = false};
  return plan_with(geometry, 1, shared_bytes);
}

Plan plan_for(const SystemGeometry& geometry, Index shared_bytes) {
  Plan plain = plain_plan_for(geometry, shared_bytes);
  if (!plain.usable || plain.shape.form != Form::plain || plain.error_ratio <= 1) return plain;
  Plan fine = plan_with(geometry, 2, shared_bytes);
  return fine.usable && fine.error_ratio < plain.error_ratio ? std::move(fine) : std::move(plain);
}

}  // namespace tomonest::strips
