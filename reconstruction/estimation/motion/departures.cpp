#include "reconstruction/estimation/motion/departures.hpp"

#include "reconstruction/geometry/shift_rows.hpp"

namespace tomonest::motion {

void Departures::clear(Freedom freedom) {
  for (Index view = 0; view < std::ssize(views); ++view) of(freedom, view) = 0;
}

double Departures::size_of(Freedom freedom, const std::vector<Index>& some) const {
  double squares = 0;
  for (const Index view : some) squares += std::pow(of(freedom, view), 2);
  return std::sqrt(squares / static_cast<double>(some.size()));
}

Setup::Setup(const CircularGeometry& geometry, Index columns, Index rows, double radius)
    : stated_(geometry),
      detector_{.beam = geometry.beam,
                .columns = columns,
                .rows = rows,
                .curve_radius_mm = geometry.detector == Detector::cylinder ? geometry.source_to_detector_mm : 0},
      stations_(stations_of(geometry)),
      radius_(radius) {
  stated_.angles_deg = stated_.rises_mm = {};
  set_shift_rows(stated_, {});
}

double Setup::unit_of(Freedom freedom) const {
  const double source_in_radii = stated_.source_to_detector_mm / stated_.pixel_width_mm / radius_;
  switch (freedom) {
    case kTurn:
    case kTip:
    case kRoll: return degrees(1 / radius_);
    case kZoom: return stated_.source_to_axis_mm / radius_;
    case kCentralRow: return source_in_radii;
    case kSlant: return degrees(source_in_radii / radius_);
    default: return 1;
  }
}

void Setup::move_detector(CircularGeometry& geometry, const Departures::Five& shared) const {
  const auto change = [&](Freedom freedom) { return shared[freedom - kViewFreedoms] * unit_of(freedom); };
  geometry.axis_column = stated_.axis_column_in(detector_.columns) + change(kAxis);
  geometry.roll_deg = stated_.roll_deg + change(kRoll);
  geometry.central_row = stated_.central_row_in(detector_.rows) + change(kCentralRow);
  geometry.detector_slant_deg = stated_.detector_slant_deg + change(kSlant);
}

Station Setup::moved(Index view, const Departures::Five& own, const Departures::Five& shared) const {
  Station station = stations_[view];
  station.shift = {station.shift[0] + own[kAcross], station.shift[1] + own[kUp]};
  station.sway.turn_deg += own[kTurn] * unit_of(kTurn);
  station.sway.tip_deg += own[kTip] * unit_of(kTip);
  const Vec3 on_detector{own[kAcross] * stated_.pixel_width_mm, 0, own[kUp] * stated_.pixel_height_mm};
  const Vec3 sideways = stated_.shrink() * rotated(on_detector, 1, -radians(stated_.roll_deg));
  station.sway.stage_mm =
      station.sway.stage_mm + shared[kParallax - kViewFreedoms] * sideways - Vec3{0, own[kZoom] * unit_of(kZoom), 0};
  return station;
}

View Setup::view(Index view, const Departures::Five& own, const Departures::Five& shared) const {
  CircularGeometry geometry = stated_;
  move_detector(geometry, shared);
  geometry.height_mm +=
      shared[kCentralRow - kViewFreedoms] * unit_of(kCentralRow) * stated_.pixel_height_mm * stated_.shrink();
  return make_view(geometry, detector_.columns, detector_.rows, moved(view, own, shared));
}

Gauge Setup::gauge_of(Index view, Freedoms free) const {
  const double angle = radians(stations_[view].angle_deg);
  Gauge gauge;
  if (free[kAcross]) {
    // In a tilted scan, the sample's way across the beam goes up and down the picture too.
    const double lean =
        free[kUp] ? std::sin(radians(stated_.tilt_deg)) * stated_.pixel_width_mm / stated_.pixel_height_mm : 0;
    gauge(kAcross, 0) = std::cos(angle);
    gauge(kAcross, 1) = std::sin(angle);
    gauge(kUp, 0) = lean * std::sin(angle);
    gauge(kUp, 1) = -lean * std::cos(angle);
  }
  gauge(kUp, 2) = free[kUp] ? 1 : 0;
  gauge(kAcross, 3) = free[kAcross] && free[kAxis] ? 1 : 0;
  gauge(kTurn, 4) = free[kTurn] && free[kRoll] ? 1 : 0;
  gauge(kTip, 5) = free[kTip] && free[kCentralRow] ? 1 : 0;
  gauge(kZoom, 6) = free[kZoom] ? 1 : 0;
  return gauge;
}

void Setup::centre(Departures& departures, const std::vector<Index>& some, Freedoms free) const {
  cv::Matx<double, Gauge::cols, Gauge::cols> normal;
  cv::Vec<double, Gauge::cols> right;
  for (const Index view : some) {
    const Gauge gauge = gauge_of(view, free);
    normal += gauge.t() * gauge;
    right += gauge.t() * departures.views[view];
  }
  const cv::Vec<double, Gauge::cols> amounts = normal.solve(right, cv::DECOMP_SVD);
  for (const Index view : some) departures.views[view] -= gauge_of(view, free) * amounts;
  departures.of(kAxis, 0) += amounts[3];
  departures.of(kRoll, 0) += amounts[4];
}

double Setup::overlap(const Departures::Five& shared) const {
  constexpr int kSpots = 128;  // each way
  CircularGeometry geometry = stated_;
  move_detector(geometry, shared);
  const cv::Vec2d size(static_cast<double>(detector_.columns) * stated_.pixel_width_mm,
                       static_cast<double>(detector_.rows) * stated_.pixel_height_mm);
  const cv::Vec2d on_axis((geometry.axis_column_in(detector_.columns) + 0.5) * stated_.pixel_width_mm, size[1] / 2);
  const cv::Vec2d across(std::cos(radians(geometry.roll_deg)), std::sin(radians(geometry.roll_deg)));
  int inside = 0;
  for (int column = 0; column < kSpots; ++column) {
    for (int row = 0; row < kSpots; ++row) {
      const cv::Vec2d spot = size.mul({column + 0.5, row + 0.5}) / kSpots;
      const cv::Vec2d mirrored = spot - 2 * across.dot(spot - on_axis) * across;
      inside += cv::Rect2d(0, 0, size[0], size[1]).contains({mirrored[0], mirrored[1]}) ? 1 : 0;
    }
  }
  return static_cast<double>(inside) / (kSpots * kSpots);
}

CircularGeometry Setup::applied(const CircularGeometry& whole, const Departures& departures) const {
  CircularGeometry geometry = whole;
  move_detector(geometry, departures.shared);
  geometry.shifts.clear();
  geometry.sways.clear();
  for (Index view = 0; view < std::ssize(stations_); ++view) {
    const Station station = moved(view, departures.views[view], departures.shared);
    geometry.shifts.push_back(station.shift);
    geometry.sways.push_back(station.sway);
  }
  return geometry;
}

}  // namespace tomonest::motion
