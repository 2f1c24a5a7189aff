#include "reconstruction/views/filtering/redundancy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/geometry/coverage.hpp"

namespace tomonest {
namespace {

/// A panel counts as offset when its long side is this many times its short one.
constexpr double kOffsetRatio = 1.2;
/// From this ratio on, a panel keeps its half-fan weights through a hole in the turn, if the arc is at least this long.
/// Parker's weights would give up three quarters of its field.
constexpr double kFarOffsetRatio = 2;
constexpr double kNearlyClosedDeg = 330;

/// An arc's ends fade over its excess beyond 180 degrees, within these bounds. A sharper fade streaks, and a longer one
/// wastes rays that lower the noise.
constexpr double kShortestTaperDeg = 10;
constexpr double kLongestTaperDeg = 45;
/// The same for a half-fan's edge, over the width of the short side. 2 is the whole overlap.
constexpr double kNarrowestFade = 0.2;
constexpr double kWidestFade = 2;

/// Parker's weights change slowly along a row, but differ in each view. A half fan's one row may fade within a few
/// pixels. Both counts are made odd, to put a bin on the axis.
constexpr Index kParkerBins = 257;
constexpr Index kHalfFanBinsPerColumn = 8;
/// Fewer missing directions than this are the rounding of an arc that was meant to be just enough.
constexpr double kLeastMissingDeg = 0.5;

/// Rises from 0 at x = 0 to 1 at x = 1, with no slope at either end.
double smooth_step(double x) {
  const double s = std::sin(kPi / 2 * std::clamp(x, 0.0, 1.0));
  return s * s;
}

/// How far to trust the ray at (angle, fan). Its weight is its trust over the trust of all rays on the same line.
/// By angle that gives weights like Parker's for a short scan, and by fan those of a half-fan scan.
class Trust {
 public:
  Trust(const Orbit& orbit, const Coverage& coverage, bool by_angle, bool by_fan)
      : orbit_(orbit), arcs_(by_angle ? coverage.arcs : std::vector<Arc>{}), by_fan_(by_fan) {}

  double weight(double angle, double fan) const {
    const double own = of_angle(angle) * of_fan(fan);
    const double other = of_angle(angle + kPi - (orbit_.beam == Beam::cone ? 2 * fan : 0)) * of_fan(-fan);
    return own > 0 ? own / (own + other) : 0;
  }

 private:
  double of_angle(double angle) const {
    for (const Arc& arc : arcs_) {
      const double into = wrap(angle - arc.start, 2 * kPi);
      const double taper = std::clamp(arc.length - kPi, radians(kShortestTaperDeg), radians(kLongestTaperDeg));
      if (into < arc.length) return smooth_step(std::min(into, arc.length - into) / taper);
    }
    return arcs_.empty() ? 1 : 0;
  }

  /// Fades toward the short side's edge, over the whole overlap if that is narrow.
  double of_fan(double fan) const {
    if (!by_fan_) return 1;
    const double near = std::min(-orbit_.fan_low, orbit_.fan_high);
    const double far = std::max(-orbit_.fan_low, orbit_.fan_high);
    const double from_edge = near + (orbit_.fan_high == far ? fan : -fan);
    return smooth_step(from_edge / std::clamp(far - near, kNarrowestFade * near, kWidestFade * near));
  }

  const Orbit& orbit_;
  std::vector<Arc> arcs_;
  bool by_fan_;
};

void tabulate(const Orbit& orbit, const Trust& trust, Index rows, Index bins, RedundancyWeights& weights) {
  const bool cone = orbit.beam == Beam::cone;
  weights.bins = bins;
  weights.reach = cone ? std::tan(orbit.fan_reach) : orbit.fan_reach;
  weights.table.resize(rows * bins);
  parallel_for(rows, [&](Index row) {
    for (Index bin = 0; bin < bins; ++bin) {
      const double at = weights.reach * (2 * static_cast<double>(bin) / static_cast<double>(bins - 1) - 1);
      weights.table[row * bins + bin] =
          static_cast<float>(trust.weight(orbit.poses[row].angle, cone ? std::atan(at) : at));
    }
  });
}

void warn_of_missing_data(const Orbit& orbit, const Coverage& coverage, bool far_offset, Redundancy kind,
                          const Observer& observer) {
  const bool open = !coverage.arcs.empty();
  const double half_fan = orbit.beam == Beam::cone ? std::min(-orbit.fan_low, orbit.fan_high) : 0;
  const double arc = degrees(coverage.total);
  if (open && orbit.is_laminography()) {
    return observer.warn(
        fmt::format("laminography needs a full turn, but the arc is {:.1f} degrees; the missing views will shade and "
                    "streak the volume",
                    arc));
  }
  if (open && missing_directions(coverage, half_fan) > radians(kLeastMissingDeg)) {
    const double needed = 180 + 2 * degrees(half_fan);
    observer.warn(arc < needed
                      ? fmt::format("the views cover an arc of {:.1f} degrees, but {:.1f} are needed (180 plus the "
                                    "fan); the missing {:.1f} degrees will shade and streak the volume",
                                    arc, needed, needed - arc)
                      : "the angles have holes on opposite sides of the circle; the missing views will leave streaks");
  }
  if (open && far_offset) {
    observer.warn(fmt::format(
        "the detector is offset, which needs a full turn, but the arc is {:.1f} degrees; rays are missing outside a "
        "radius of {:.4g} mm",
        arc, orbit.radius_at(std::min(-orbit.fan_low, orbit.fan_high))));
  }
  if (open && kind == Redundancy::full && orbit.beam == Beam::cone) {
    observer.warn(fmt::format("redundancy is 'full', but the arc is {:.1f} degrees; grey values will be uneven", arc));
  }
}

/// Each view of a helix stands for half of the way to each of its neighbours.
Coverage cover_helix(const Orbit& orbit, const Observer& observer) {
  // The derivative along the orbit spans a gap, and the weights change within some tens of degrees.
  constexpr double kWidestGapDeg = 10;
  const std::vector<double> turned = orbit.turned();
  const std::size_t last = turned.size() - 1;
  Coverage coverage;
  double widest = 0;
  for (std::size_t view = 0; view <= last; ++view) {
    const double before = std::abs(view > 0 ? turned[view] - turned[view - 1] : turned[1] - turned[0]);
    const double after = view < last ? std::abs(turned[view + 1] - turned[view]) : before;
    coverage.shares.push_back((before + after) / 2);
    coverage.total += coverage.shares.back();
    widest = std::max(widest, before);
  }
  if (widest > radians(kWidestGapDeg + 0.01))
    observer.warn(
        fmt::format("the helix has a step of {:.1f} degrees between views, which will leave streaks", degrees(widest)));
  return coverage;
}

/// `near` and `far` are the fan coordinates of the detector's short and long side.
Redundancy choose_kind(Beam beam, const Coverage& coverage, double near, double far) {
  if (coverage.arcs.empty()) return far > kOffsetRatio * near ? Redundancy::offset : Redundancy::full;
  if (far > kFarOffsetRatio * near && coverage.total > radians(kNearlyClosedDeg)) return Redundancy::offset;
  return beam == Beam::cone ? Redundancy::short_scan : Redundancy::full;
}

}  // namespace

bool is_half_fan_for_solver(const Orbit& orbit) {
  constexpr double kLeastArcDeg = 265;
  const double near = std::min(-orbit.fan_low, orbit.fan_high);
  const double far = std::max(-orbit.fan_low, orbit.fan_high);
  return !orbit.is_helical() && far > kHalfFanRatio * near &&
         cover(orbit.angles(), 2 * kPi).total > radians(kLeastArcDeg);
}

RedundancyWeights redundancy_weights(const Orbit& orbit, Index columns, Redundancy wanted, const Observer& observer) {
  const Coverage coverage = orbit.is_helical() ? cover_helix(orbit, observer) : cover(orbit.angles(), 2 * kPi);
  const double near = std::min(-orbit.fan_low, orbit.fan_high);
  const double far = std::max(-orbit.fan_low, orbit.fan_high);
  const bool cone = orbit.beam == Beam::cone;

  RedundancyWeights weights;
  weights.kind = wanted;
  if (wanted == Redundancy::automatic) weights.kind = choose_kind(orbit.beam, coverage, near, far);
  warn_of_missing_data(orbit, coverage, far > kHalfFanRatio * near, weights.kind, observer);
  weights.arc_deg = degrees(coverage.total);
  weights.field_radius_mm = orbit.radius_at(weights.kind == Redundancy::offset ? far : near);
  if (orbit.is_laminography()) weights.field_radius_mm = std::min(weights.field_radius_mm, orbit.plane_radius_mm);
  weights.view_weights = coverage.shares;

  if (weights.kind == Redundancy::offset) {
    tabulate(orbit, Trust(orbit, coverage, false, true), 1, kHalfFanBinsPerColumn * columns + 1, weights);
  } else if (orbit.is_helical()) {
    weights.kind = Redundancy::full;  // each voxel has weights of its own
  } else if (weights.kind == Redundancy::short_scan) {
    tabulate(orbit, Trust(orbit, coverage, true, false), std::ssize(orbit.poses), kParkerBins, weights);
  } else if (cone || (orbit.is_laminography() && coverage.arcs.empty())) {
    for (double& weight : weights.view_weights) weight *= kPi / coverage.total;
  } else {
    // Level parallel rays half a turn apart are the same lines, so such views share their angle.
    weights.view_weights = cover(orbit.angles(), kPi).shares;
  }
  return weights;
}

}  // namespace tomonest
