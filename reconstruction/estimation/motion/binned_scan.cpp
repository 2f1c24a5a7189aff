#include "reconstruction/estimation/motion/binned_scan.hpp"

#include <algorithm>
#include <numeric>

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/views/correction/host_pass.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest::motion {
namespace {

constexpr Index kFewestViewsToFit = 12;
constexpr Index kFewestColumnsToFit = 24;
/// With fewer rows, nothing is sought that moves the picture up or down.
constexpr Index kFewestRowsToRise = 8;
constexpr double kLeastArcDeg = 170;
constexpr double kWidestHalfTurnDeg = 200;
/// Rows are not joined to fewer than this.
constexpr double kFewestBands = 16;
/// Of all views that are fitted at once. This bounds the memory and the time.
constexpr double kMostSamples = 4.5e6;
/// Of the line integrals' peak. An edge that holds more cuts the sample.
constexpr float kCutEdge = 0.03F;

Freedoms freedoms_of(const CircularGeometry& geometry, Index rows) {
  const bool cone = geometry.beam == Beam::cone;
  const bool flat = geometry.detector == Detector::flat;
  // The central row and the slant of a tilted scan cannot be told from its tilt.
  const bool level = std::abs(radians(geometry.tilt_deg)) <= kLeastLaminographyTilt;
  // The helical filter differentiates along the source's path, which must be smooth.
  const bool source_may_move = !(cone && geometry.rises());
  const bool tall = rows >= kFewestRowsToRise;
  Freedoms freedoms = set_of({kAcross, kAxis});
  freedoms[kUp] = freedoms[kTurn] = freedoms[kRoll] = tall;
  freedoms[kTip] = tall && source_may_move;
  freedoms[kZoom] = freedoms[kParallax] = cone && flat && source_may_move;
  freedoms[kCentralRow] = cone && level && tall;
  freedoms[kSlant] = cone && level && flat;
  return freedoms;
}

/// By angle, from the end of the widest gap on. A helix keeps its order.
std::vector<Index> path_of(const CircularGeometry& geometry) {
  std::vector<Index> path(geometry.angles_deg.size());
  std::iota(path.begin(), path.end(), 0);
  if (geometry.rises()) return path;
  const auto angle = [&](Index view) { return wrap(geometry.angles_deg[view], 360); };
  std::ranges::stable_sort(path, {}, angle);
  Index start = 0;
  double widest = angle(path.front()) + 360 - angle(path.back());
  for (Index i = 1; i < std::ssize(path); ++i) {
    const double gap = angle(path[i]) - angle(path[i - 1]);
    if (gap > widest) std::tie(start, widest) = std::pair{i, gap};
  }
  std::ranges::rotate(path, path.begin() + start);
  return path;
}

}  // namespace

std::optional<BinnedScan> BinnedScan::of(const PreparedScan& scan, const CircularGeometry& geometry,
                                         const Observer& observer) {
  const Survey& survey = scan.survey();
  if (scan.full().view_count() < kFewestViewsToFit || scan.binned().columns < kFewestColumnsToFit ||
      !(survey.usual_peak > 0) || !has_orbit(scan.full(), scan.corrections()))
    return std::nullopt;
  const Orbit orbit = find_orbit(flattened(scan.binned()));
  // In a wider fan, the grid's rim would come too near to the source.
  constexpr double kWidestFan = radians(35);
  if (orbit.beam == Beam::cone && orbit.fan_reach > kWidestFan) return std::nullopt;
  // The short side of a half fan cuts any sample.
  const std::array is_short{orbit.fan_high > -kHalfFanRatio * orbit.fan_low,
                            -orbit.fan_low > kHalfFanRatio * orbit.fan_high};
  const bool overfills =
      (survey.edge_share[0] > kCutEdge && !is_short[0]) || (survey.edge_share[1] > kCutEdge && !is_short[1]);
  BinnedScan binned(scan, geometry, {.reach_mm = orbit.radius_at(orbit.fan_reach), .is_overfilled = overfills},
                    observer);
  // Its long side is measured only once, so a slant would only stretch it.
  if (is_short[0] || is_short[1]) binned.possible_.reset(kSlant);
  return binned;
}

BinnedScan::BinnedScan(const PreparedScan& scan, const CircularGeometry& geometry, const Field& field,
                       const Observer& observer)
    : scan_(&scan),
      observer_(&observer),
      field_(field),
      setup_(geometry, scan.full().columns, scan.full().rows, field.reach_mm / geometry.pixel_at_axis_mm()),
      possible_(freedoms_of(geometry, scan.binned().rows)),
      path_(path_of(geometry)) {
  if (geometry.rises())
    turns_ = std::max(std::abs(setup_.station(path_.back()).angle_deg - setup_.station(0).angle_deg) / 360, 1.0);
  else
    gap_deg_ = wrap(geometry.angles_deg[path_.front()] - geometry.angles_deg[path_.back()], 360);
  if (is_short_arc()) possible_ &= kShifts | set_of({kParallax});
}

bool BinnedScan::is_closed() const { return gap_deg_ && *gap_deg_ * static_cast<double>(path_.size()) < 2 * 360; }
bool BinnedScan::is_short_arc() const { return gap_deg_ && 360 - *gap_deg_ < kLeastArcDeg; }
bool BinnedScan::is_one_sided() const { return gap_deg_ && 360 - *gap_deg_ < kWidestHalfTurnDeg; }

bool BinnedScan::is_cut() const { return std::ranges::max(scan_->survey().edge_share) > kCutEdge; }

std::vector<Index> BinnedScan::some_views(Index in_turn) const {
  std::vector<Index> views = spread_views(std::ssize(path_), std::llround(turns_ * static_cast<double>(in_turn)));
  for (Index& view : views) view = path_[view];
  return views;
}

Pitch BinnedScan::pitch_of(double across) const {
  const CircularGeometry& geometry = setup_.stated();
  const double rows = pixel() * static_cast<double>(scan_->binned().rows);
  const double cubic = across * geometry.pixel_width_mm / geometry.pixel_height_mm;
  // A tall detector gets no more bands than twice the field's samples.
  const double least = rows * across * geometry.pixel_at_axis_mm() / (4 * field_.reach_mm);
  return {std::max(across, pixel()), std::max({std::min(cubic, rows / kFewestBands), least, pixel()})};
}

Pitch BinnedScan::pitch_for(double samples, Index views) const {
  const double pixels = pixel() * pixel() * static_cast<double>(scan_->binned().columns * scan_->binned().rows * views);
  Pitch pitch = pitch_of(2 * field_.reach_mm / setup_.stated().pixel_at_axis_mm() / samples);
  while (pixels > kMostSamples * pitch[0] * pitch[1]) pitch = pitch_of(1.1 * pitch[0]);
  return pitch;
}

BinnedView BinnedScan::read(Index view, Pitch pitch) const {
  observer_->check_stop();
  return read_binned(*scan_, view, {{0, scan_->binned().columns}, {0, scan_->binned().rows}}, pitch);
}

std::vector<BinnedView> BinnedScan::read(const std::vector<Index>& views, Pitch pitch) const {
  std::vector<BinnedView> binned(views.size());
  parallel_for(std::ssize(views), [&](Index i) { binned[i] = read(views[i], pitch); });
  return binned;
}

}  // namespace tomonest::motion
