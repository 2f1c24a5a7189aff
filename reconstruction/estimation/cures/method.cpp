#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reconstruction/estimation/cures/steps.hpp"
#include "reconstruction/geometry/coverage.hpp"
#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/filtering/truncation.hpp"

namespace tomonest {
namespace {

/// Neighbouring views make up for a narrower gap in the directions.
constexpr double kLeastGapDeg = 5.01;
/// The same for a helix, whose weights change within some tens of degrees.
constexpr double kLeastHelixStepDeg = 10.01;
/// From a shorter arc, no solver tells where along the beam anything lies.
constexpr double kLeastArcDeg = 45;
/// The streaks of an edge grow with the root of the field's width, and fall with the count of views. With fewer views
/// than this many times that root, they are no longer small beside the sample.
constexpr double kViewsPerRoot = 3;

struct Lack {
  /// Empty if nothing is lacking.
  std::string seen;
  /// FBP's volume would have wrong levels, and not only the streaks or the blur that its users know of.
  bool spoils_fbp = true;
  bool spoils_solver = false;
};

Lack lack_on_helix(const Orbit& orbit) {
  const Series turned = orbit.turned();
  const double step = degrees(
      quantile(series_of({1, std::ssize(turned)}, [&](Index i) { return std::abs(turned[i] - turned[i - 1]); }), 1));
  if (step < kLeastHelixStepDeg) return {};
  return {.seen = fmt::format("the helix has a step of {:.1f} degrees between views", step)};
}

Lack lack_on_circle(const FieldOfView& field, const Survey& survey) {
  const Orbit& orbit = field.orbit;
  const Coverage coverage = cover(orbit.angles(), 2 * kPi);
  if (coverage.arcs.empty()) return {};
  const std::string arc = fmt::format("the views cover an arc of only {:.1f} degrees", degrees(coverage.total));
  if (degrees(coverage.total) < kLeastArcDeg) return {.seen = arc, .spoils_solver = true};
  const std::array<double, 2> widths = half_widths(field);
  const int short_side = widths[0] < widths[1] ? 0 : 1;
  const bool is_half_fan = widths[1 - short_side] > kHalfFanRatio * widths[short_side] && survey.overfills(short_side);
  if (is_half_fan || field.redundancy.kind == Redundancy::offset)
    return {.seen = arc + ", and a half fan needs a whole turn",
            .spoils_solver = is_half_fan && !is_half_fan_for_solver(orbit)};
  const bool cone = orbit.beam == Beam::cone;
  const double missing = degrees(missing_directions(coverage, cone ? std::min(-orbit.fan_low, orbit.fan_high) : 0));
  // A parallel beam misses each direction from both sides.
  return missing > (cone ? 1 : 2) * kLeastGapDeg || orbit.is_laminography() ? Lack{.seen = arc} : Lack{};
}

Lack lack_of(const FieldOfView& field, const Survey& survey) {
  if (Lack lack = field.helix ? lack_on_helix(field.orbit) : lack_on_circle(field, survey); !lack.seen.empty())
    return lack;
  if (field.orbit.is_laminography())
    return {.seen = "the axis is tilted, so no view shows what changes only along it", .spoils_fbp = false};
  if (field.has_too_few_views() && field.views_in_turn() < kViewsPerRoot * std::sqrt(field.samples_across()))
    return {.seen = fmt::format("{} views are far too few for fbp", field.scan.view_count()), .spoils_fbp = false};
  return {};
}

}  // namespace

Findings choose_method(Trial& trial) {
  const Request& request = trial.request();
  if (!trial.is_open("reconstruction.method")) return {};
  const FieldOfView field = field_of_view(request.scan, request.corrections, request.grid, request.settings.redundancy);
  const Lack lack = lack_of(field, trial.prepared().survey());
  if (lack.seen.empty()) return {};
  // Only fbp has a filter.
  const bool means_fbp = !trial.is_open("reconstruction.filter") || !trial.is_open("reconstruction.cutoff");
  if (lack.spoils_solver || (means_fbp && lack.spoils_fbp)) {
    return {{.kind = Fault::missing_directions,
             .message = lack.seen +
                        (lack.spoils_solver ? ", so no method can give a true volume" : ", which spoils fbp's volume") +
                        ". Check angles_deg, or state reconstruction.method"}};
  }
  if (!means_fbp) {
    trial.take({.kind = Fault::missing_directions,
                .keys = {{"reconstruction.method", "iterative"}},
                .message = lack.seen + ". A solver makes up for that"});
  }
  return {};
}

}  // namespace tomonest
