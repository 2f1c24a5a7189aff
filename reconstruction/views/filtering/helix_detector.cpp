#include "reconstruction/views/filtering/helix_detector.hpp"

#include <algorithm>

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/views/filtering/ramp.hpp"
#include "reconstruction/views/filtering/voxel_mean.hpp"

namespace tomonest {
namespace {

/// A column that the detector covers but for a rounding error is kept.
constexpr double kColumnRounding = 1e-6;

double half_fan_weight(const RedundancyWeights& redundancy, double fan) {
  if (redundancy.table.empty()) return 1;
  const auto last = static_cast<double>(redundancy.bins - 1);
  const double place = std::clamp((fan / redundancy.reach + 1) * last / 2, 0.0, last);
  const auto bin = static_cast<Index>(std::min(place, last - 1));
  return std::lerp(redundancy.table[bin], redundancy.table[bin + 1], place - static_cast<double>(bin));
}

void add_neighbours(OrbitDerivative& derivative, const std::vector<double>& turned) {
  const double rows_per_angle = -derivative.lattice.rise / derivative.lattice.slope_step;
  double most = 0;
  for (std::size_t view = 0; view < turned.size(); ++view) {
    const double before = turned[view > 0 ? view - 1 : view] - turned[view];
    const double after = turned[std::min(view + 1, turned.size() - 1)] - turned[view];
    derivative.views.push_back({.row_before = static_cast<float>(rows_per_angle * before),
                                .row_after = static_cast<float>(rows_per_angle * after),
                                .per_angle = static_cast<float>(1 / (after - before))});
    most = std::max(most, std::abs(rows_per_angle * after));
  }
  derivative.reach = static_cast<Index>(most) + 2;
}

}  // namespace

HelixColumns::HelixColumns(const FieldOfView& field)
    : fan_step(field.orbit.pixel_width_mm / field.orbit.radius_mm),
      mirrored(std::signbit(dot(field.scan.views[0].column_step, field.orbit.poses[0].across))),
      phase(wrap((mirrored ? 1 : -1) * foot_of(field.scan, field.scan.views[0]).column, 1)),
      measured{std::llround(std::ceil(std::tan(field.orbit.fan_low) / fan_step - phase + 0.5 - kColumnRounding)),
               std::llround(std::floor(std::tan(field.orbit.fan_high) / fan_step - phase + 0.5 + kColumnRounding))} {}

std::array<double, 2> HelixColumns::half_widths() const {
  const auto low = static_cast<double>(-measured.begin);
  const auto high = static_cast<double>(measured.end);
  return mirrored ? std::array{high, low} : std::array{low, high};
}

HelixDetector helix_detector(const FieldOfView& field, const Settings& settings, const Tails& real_tails) {
  const Scan& scan = field.scan;
  const Orbit& orbit = field.orbit;
  const Helix& helix = *field.helix;
  const auto [fan_step, mirrored, phase, measured] = HelixColumns(field);

  // A half fan's short side goes on with zeros, since the filter's tail is needed as far as the other side reaches.
  const std::array widths{-measured.begin, measured.end};
  const Tails tails = mirrored ? Tails{real_tails[1], real_tails[0]} : real_tails;
  std::array<Index, 2> added{};
  for (int side = 0; side < 2; ++side) {
    const bool faded = field.redundancy.kind == Redundancy::offset && widths[side] < widths[1 - side];
    added[side] = faded ? widths[1 - side] - widths[side] : std::ssize(tails[side]);
    // The derivative must see the last step down to zero.
    if (added[side] > 0) ++added[side];
  }
  const Range columns{measured.begin - added[0], measured.end + added[1]};

  const double slope_step = orbit.pixel_height_mm / orbit.radius_mm;
  const double rise = orbit.rise_mm / orbit.radius_mm;
  // The slanted rows take in the real detector's corners, and so run off its upper and its lower edge.
  const double slant = std::abs(rise) * std::tan(orbit.fan_reach);
  const double low = helix.slopes()[0] - slant;
  const Index rows = static_cast<Index>((helix.slopes()[1] + slant - low) / slope_step) + 2;
  const double first_fan = (static_cast<double>(columns.begin) + phase) * fan_step;

  HelixDetector detector{.scan = {.beam = Beam::cone, .columns = columns.size(), .rows = rows}};
  for (Index i = 0; i < scan.view_count(); ++i) {
    const Pose& pose = orbit.poses[i];
    const Vec3 along_rows = orbit.radius_mm * (pose.across + Vec3{0, 0, rise});
    const Vec3 up{0, 0, orbit.radius_mm};
    const Vec3 middle = (first_fan + 0.5 * static_cast<double>(columns.size() - 1) * fan_step) * along_rows +
                        (low + 0.5 * static_cast<double>(rows - 1) * slope_step) * up;
    detector.scan.views.push_back({.source = scan.views[i].source,
                                   .detector_center = scan.views[i].source + orbit.radius_mm * pose.along + middle,
                                   .column_step = fan_step * along_rows,
                                   .row_step = slope_step * up});
  }
  validate(detector.scan);

  OrbitDerivative& derivative = detector.derivative;
  derivative.lattice = {.first_fan = static_cast<float>(first_fan),
                        .fan_step = static_cast<float>(fan_step),
                        .first_slope = static_cast<float>(low),
                        .slope_step = static_cast<float>(slope_step),
                        .rise = static_cast<float>(rise),
                        .rows = static_cast<int>(rows),
                        .views = scan.view_count()};
  add_neighbours(derivative, orbit.turned());
  for (Index column = columns.begin; column < columns.end; ++column) {
    const std::vector<float>& tail = tails[column < measured.begin ? 0 : 1];
    const Index past = std::max(measured.begin - 1 - column, column - measured.end);
    const double fade = past < 0 ? 1 : past < std::ssize(tail) ? tail[past] : 0;
    const double fan = (static_cast<double>(column) + phase) * fan_step;
    derivative.gains.push_back(static_cast<float>(fade * half_fan_weight(field.redundancy, fan)));
  }

  detector.filter = no_filter(columns.size());
  if (settings.filter == Filter::none) return detector;
  detector.filter.tails = real_tails;
  detector.filter.sizes.length = static_cast<int>(fft_length(2 * columns.size()));
  detector.filter.response = hilbert_response(window_for(settings, field.grid, orbit), detector.filter.sizes.length);
  return detector;
}

}  // namespace tomonest
