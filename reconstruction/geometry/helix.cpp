#include "reconstruction/geometry/helix.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

/// Of the window's half height: the share at each edge that only interpolated weights reach.
constexpr double kMargin = 0.05;
/// Trust fades over at least this share of the half height, and over all of it from this half angle of the cone on.
/// Steep rays shade level edges, and equal weights give the least noise.
constexpr double kLeastFade = 0.3;
constexpr double kWideConeDeg = 4;
/// A quicker change from one ray to another would streak.
constexpr double kHandoverSteps = 2;
constexpr double kTaperDeg = 30;

/// `value` with three digits, rounded down.
double rounded_down(double value) {
  const double digit = std::pow(10, std::floor(std::log10(value)) - 2);
  return std::floor(value / digit) * digit;
}

}  // namespace

Helix::Helix(const Scan& scan, const Orbit& orbit, double radius_mm, bool opposites)
    : cone_(scan.beam == Beam::cone),
      opposites_(opposites),
      unit_mm_(cone_ ? orbit.radius_mm : orbit.fan_reach),
      origin_(orbit.axis),
      sense_(std::copysign(1.0, orbit.rise_mm)),
      radius_(radius_mm / unit_mm_),
      rise_(std::abs(orbit.rise_mm) / unit_mm_),
      angles_(orbit.turned()) {
  first_angle_ = sense_ * angles_.front() < sense_ * angles_.back() ? angles_.front() : angles_.back();
  origin_.z = orbit.base_mm + orbit.rise_mm * first_angle_;
  for (double& angle : angles_) angle = sense_ * (angle - first_angle_);
  step_ = std::abs(angles_.back() - angles_.front()) / static_cast<double>(angles_.size() - 1);

  for (Index i = 0; i < scan.view_count(); ++i) {
    const View& view = scan.views[i];
    const Pose& pose = orbit.poses[i];
    const double height_mm = origin_.z + rise_ * unit_mm_ * angles_[i];
    // What a source off the helix, or a ray off the level, may add within the cylinder.
    const double stray = cone_ ? std::abs(view.source.z - height_mm) / unit_mm_ / (1 - radius_)
                               : radius_ * std::abs(view.source.z) / norm(horizontal(view.source));
    const auto slope = [&](Index column, Index row, double inward) {
      const Vec3 pixel = scan.pixel(view, static_cast<double>(column), static_cast<double>(row));
      const Vec3 ray = cone_ ? pixel - view.source : view.source;
      const double along = dot(ray, pose.along);
      if (cone_) return ray.z / along + inward * stray;
      const double z = pixel.z + ray.z * dot(orbit.axis - pixel, pose.along) / along;
      return (z - height_mm) / unit_mm_ + inward * stray;
    };
    const Index top = view.row_step.z > 0 ? scan.rows - 1 : 0;
    for (const Index column : {Index{0}, scan.columns - 1}) {
      low_ = std::max(low_, slope(column, scan.rows - 1 - top, 1));
      high_ = std::min(high_, slope(column, top, -1));
    }
  }
}

HelixWeights Helix::weights_at(double rise) const {
  const double half = (high_ - low_) / 2;
  const double fade = cone_ ? std::clamp(half / std::tan(radians(kWideConeDeg)), kLeastFade, 1.0) : kLeastFade;
  return {.rise = static_cast<float>(rise),
          .span = static_cast<float>(std::max(angles_.front(), angles_.back())),
          .half_step = static_cast<float>(step_ / 2),
          .taper = static_cast<float>(radians(kTaperDeg)),
          .low = static_cast<float>(low_ + kMargin * half),
          .high = static_cast<float>(high_ - kMargin * half),
          .fade = static_cast<float>(fade * (1 - kMargin) * half),
          .spare = static_cast<float>(kMargin * half),
          .handover = static_cast<float>(kHandoverSteps * step_),
          .cone = cone_,
          .opposites = opposites_};
}

bool Helix::covers(double rise) const {
  const HelixWeights weights = weights_at(rise);
  const double feed = 2 * kPi * rise;
  const double overlap = rise * weights.handover;
  // The heights that a ray sees of a column, and then those of the opposite ray. Both repeat with each turn.
  const auto covers_column = [&](double x, double y) {
    const HelixWeights::Place place = weights.place_of(static_cast<float>(x), static_cast<float>(y), 1, 0);
    const double gap_begin = weights.high * place.depth - overlap;
    const double gap_end = weights.low * place.depth + feed + overlap;
    if (gap_end - gap_begin <= overlap) return true;
    const double other = HelixWeights::opposite_depth(place);
    const double begin = weights.low * other;
    const double length = weights.high * other - begin;
    const double into = wrap(gap_begin - begin - rise * HelixWeights::turn_to_opposite(place), feed);
    return opposites_ && (length >= feed + overlap || into + gap_end - gap_begin <= length);
  };
  constexpr int kRings = 4;
  constexpr int kSpokes = 360;
  for (int ring = 0; ring <= kRings; ++ring) {
    for (int spoke = 0; spoke < kSpokes; ++spoke) {
      const Vec3 at = rotated({radius_ * ring / kRings, 0, 0}, 2, 2 * kPi * spoke / kSpokes);
      if (!covers_column(at.x, at.y)) return false;
    }
  }
  return true;
}

void Helix::require_whole() const {
  const char* key = "geometry.helix_mm_per_turn";
  if (has_gaps()) {
    double good = 0;
    double bad = rise_;
    for (int round = 0; round < 30; ++round) {
      const double middle = (good + bad) / 2;
      if (covers(middle)) {
        good = middle;
      } else {
        bad = middle;
      }
    }
    if (good == 0) throw InputError(key, "the detector has too few rows, or too much roll, for any helical scan");
    const double to_mm = 2 * kPi * unit_mm_;
    throw InputError(key,
                     fmt::format("a helix of {:.4g} mm per turn leaves gaps within a radius of {:.4g} mm; the largest "
                                 "pitch that would do is {:.3g} mm per turn",
                                 to_mm * rise_, unit_mm_ * radius_, rounded_down(to_mm * good)));
  }
  if (const auto [low, high] = seen_mm(); !(low < high)) {
    throw InputError("geometry.angles_deg",
                     fmt::format("the helical scan turns only {:.4g} degrees, which shows no slice from all directions",
                                 degrees(weights_at(rise_).span)));
  }
}

std::array<double, 2> Helix::seen_mm() const {
  const HelixWeights weights = weights_at(rise_);
  HelixColumn all = weights.column_at(0, 0);
  constexpr int kSpokes = 720;
  for (int spoke = 0; spoke < kSpokes; ++spoke) {
    const Vec3 at = rotated({radius_, 0, 0}, 2, 2 * kPi * spoke / kSpokes);
    const HelixColumn column = weights.column_at(static_cast<float>(at.x), static_cast<float>(at.y));
    all.low = std::max(all.low, column.low);
    all.high = std::min(all.high, column.high);
  }
  return {origin_.z + unit_mm_ * all.low, origin_.z + unit_mm_ * all.high};
}

void Helix::weigh(SystemGeometry& geometry, bool masked) const {
  const Grid& grid = geometry.grid;
  HelixWeights& weights = geometry.helix = weights_at(rise_);
  weights.masked = masked;
  const std::array parts{Vec3{grid.voxel_mm.x, 0, 0}, Vec3{0, grid.voxel_mm.y, 0}, grid.center_mm - origin_};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Vec3 part = rotated(parts[i], 2, -first_angle_) / unit_mm_;
    weights.x_from[i] = static_cast<float>(sense_ * part.x);
    weights.y_from[i] = static_cast<float>(part.y);
  }
  weights.z_from = {static_cast<float>(grid.voxel_mm.z / unit_mm_), static_cast<float>(parts[2].z / unit_mm_)};

  const double margin = (weights.low - low_) * (cone_ ? 1 - radius_ : 1);
  for (const int stride : {4, HelixWeights::kSlices}) {
    if (static_cast<float>(stride - 1) * weights.z_from[0] <= margin) weights.stride = stride;
  }
  for (const double angle : angles_) {
    geometry.helix_views.push_back({.angle = static_cast<float>(angle),
                                    .cosine = static_cast<float>(std::cos(angle)),
                                    .sine = static_cast<float>(std::sin(angle))});
  }
}

}  // namespace tomonest
