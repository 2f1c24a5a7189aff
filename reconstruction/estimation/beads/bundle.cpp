#include "reconstruction/estimation/beads/bundle.hpp"

#include <algorithm>

#include "reconstruction/core/series.hpp"

namespace tomonest::beads {
namespace {

/// Of the spacing: how well each is taken to be known.
constexpr double kSpacingError = 1e-3;
/// In pixels. A centre is never known better, whatever the residual says.
constexpr double kLeastNoise = 0.005;
/// In units of the noise, where a shadow's weight has fallen to a half.
constexpr double kOutlier = 5;

}  // namespace

/// The normal equations: the geometry's numbers, and then three for each bead.
struct Bundle::Equations {
  cv::Mat1d normal, right;

  /// One residual, in units of its error, with its slopes by some unknowns.
  void add(double residual, const std::vector<std::pair<int, double>>& slopes) {
    for (const auto& [i, slope] : slopes) {
      right(i) -= slope * residual;
      for (const auto& [j, other] : slopes) normal(i, j) += slope * other;
    }
  }

  /// An unknown that has no slope gets 0.
  cv::Mat1d inverse(double damping) const {
    cv::Mat1d scales(normal.rows, 1);
    for (int i = 0; i < normal.rows; ++i) scales(i) = normal(i, i) > 0 ? 1 / std::sqrt(normal(i, i)) : 0;
    const cv::Mat1d both = scales * scales.t();
    cv::Mat1d scaled = normal.mul(both);
    scaled.diag() = 1 + damping;
    return cv::Mat1d(scaled.inv(cv::DECOMP_CHOLESKY)).mul(both);
  }
};

Bundle::Bundle(const CircularGeometry& stated, const Scan& detector, Tracks followed)
    : geometry(stated),
      detector{.beam = detector.beam, .columns = detector.columns, .rows = detector.rows},
      tracks(std::move(followed)),
      numbers(stated.beam == Beam::cone ? stated.source_to_axis_mm : stated.pixel_width_mm,
              stated.source_to_detector_mm, stated.axis_column_in(detector.columns),
              stated.central_row_in(detector.rows), stated.roll_deg, stated.detector_slant_deg,
              stated.detector_tilt_deg) {
  const Scan views = scan();
  for (Track& track : tracks) track.place = triangulate(track, views);
}

Scan Bundle::scan_for(const Numbers& values) const {
  CircularGeometry changed = geometry;
  if (geometry.beam == Beam::cone) {
    changed.source_to_axis_mm = values[kScale];
  } else {
    changed.pixel_height_mm *= values[kScale] / std::exchange(changed.pixel_width_mm, values[kScale]);
  }
  changed.source_to_detector_mm = values[kDistance];
  changed.axis_column = values[kAxisColumn];
  changed.central_row = values[kCentralRow];
  changed.roll_deg = values[kRoll];
  changed.detector_slant_deg = values[kSlant];
  changed.detector_tilt_deg = values[kTilt];
  Scan made = detector;
  if (geometry.detector == Detector::cylinder) made.curve_radius_mm = values[kDistance];
  for (const Station& station : stations_of(geometry))
    made.views.push_back(make_view(changed, made.columns, made.rows, station));
  return made;
}

std::vector<Vec3> Bundle::places() const {
  std::vector<Vec3> all;
  for (const Track& track : tracks) all.push_back(track.place);
  return all;
}

std::vector<cv::Point2d> Bundle::offsets(const Scan& scan, const std::vector<Vec3>& places) const {
  std::vector<cv::Point2d> all;
  for (std::size_t bead = 0; bead < tracks.size(); ++bead) {
    for (const auto& [view, centre] : tracks[bead].sightings)
      all.push_back(shadow_of(scan, view, places[bead]) - centre);
  }
  return all;
}

double Bundle::spacing_misfit(const std::vector<Vec3>& places, std::size_t bead) const {
  return (norm(places[bead + 1] - places[bead]) / spacing_mm - 1) / kSpacingError;
}

double Bundle::misfit(const Numbers& values, const std::vector<Vec3>& places) const {
  if (!(values[kScale] > 0) || (geometry.beam == Beam::cone && !(values[kDistance] > 0))) return INFINITY;
  double sum = 0;
  for (const cv::Point2d offset : offsets(scan_for(values), places))
    sum += kOutlier * kOutlier * std::log1p(offset.dot(offset) / std::pow(kOutlier * noise, 2));
  for (std::size_t bead = 0; spacing_mm > 0 && bead + 1 < places.size(); ++bead)
    sum += std::pow(spacing_misfit(places, bead), 2);
  return sum;
}

Bundle::Equations Bundle::equations() const {
  const std::vector<Vec3> here = places();
  const Scan views = scan();
  const std::vector<cv::Point2d> now = offsets(views, here);
  // By differences: first for each number, and then for all beads at once along each axis.
  const double pixel_mm =
      numbers[kScale] * (geometry.beam == Beam::cone ? geometry.pixel_width_mm / numbers[kDistance] : 1);
  std::array<double, kNumbers + 3> steps{};
  std::array<std::vector<cv::Point2d>, kNumbers + 3> then;
  for (int i = 0; i < kNumbers + 3; ++i) {
    Numbers values = numbers;
    std::vector<Vec3> moved = here;
    steps[i] = i >= kNumbers ? 1e-4 * pixel_mm : i <= kDistance ? 1e-6 * numbers[i] : 1e-4;
    if (i < kNumbers) values[i] += steps[i];
    for (Vec3& place : moved) place[std::max(i - kNumbers, 0)] += i < kNumbers ? 0 : steps[i];
    if (i >= kNumbers || free[i]) then[i] = offsets(scan_for(values), moved);
  }

  const int count = kNumbers + 3 * static_cast<int>(tracks.size());
  Equations made{cv::Mat1d::zeros(count, count), cv::Mat1d::zeros(count, 1)};
  std::size_t at = 0;
  for (int bead = 0; bead < std::ssize(tracks); ++bead) {
    for (const std::size_t end = at + tracks[bead].sightings.size(); at < end; ++at) {
      const double weight = 1 / std::sqrt(noise * noise + now[at].dot(now[at]) / (kOutlier * kOutlier));
      for (const auto direction : {&cv::Point2d::x, &cv::Point2d::y}) {
        std::vector<std::pair<int, double>> slopes;
        for (int i = 0; i < kNumbers + 3; ++i) {
          if (!then[i].empty())
            slopes.emplace_back(i < kNumbers ? i : i + 3 * bead,
                                weight * (then[i][at] - now[at]).*direction / steps[i]);
        }
        made.add(weight * now[at].*direction, slopes);
      }
    }
    if (spacing_mm == 0 || bead + 1 == std::ssize(tracks)) continue;
    const Vec3 slope = unit(here[bead + 1] - here[bead]) / (spacing_mm * kSpacingError);
    std::vector<std::pair<int, double>> slopes;
    for (int i = 0; i < 6; ++i) slopes.emplace_back(kNumbers + 3 * bead + i, (i < 3 ? -1 : 1) * slope[i % 3]);
    made.add(spacing_misfit(here, bead), slopes);
  }
  return made;
}

void Bundle::adjust() {
  constexpr int kMostSteps = 200;
  constexpr double kLeastDamping = 1e-12;
  // The median length of a vector of two normal numbers.
  constexpr double kMedianLength = 1.177;
  double damping = 1e-3;
  for (int round = 0; round < kMostSteps && damping < 1e6; ++round) {
    Series lengths;
    for (const cv::Point2d offset : offsets(scan(), places())) lengths.push_back(cv::norm(offset));
    noise = std::max(median(lengths) / kMedianLength, kLeastNoise);
    residual = cv::norm(lengths) / std::sqrt(lengths.size());

    const Equations now = equations();
    const cv::Mat1d step = now.inverse(damping) * now.right;
    const Numbers values = numbers + Numbers(step[0]);
    std::vector<Vec3> moved = places();
    for (int i = 0; i < 3 * std::ssize(moved); ++i) moved[i / 3][i % 3] += step(kNumbers + i);
    const double gain = misfit(numbers, places()) - misfit(values, moved);
    if (gain >= 0 && gain < 1e-3 && damping == kLeastDamping) break;
    damping = gain > 0 ? std::max(damping / 10, kLeastDamping) : damping * 10;
    if (!(gain > 0)) continue;
    numbers = values;
    for (std::size_t bead = 0; bead < moved.size(); ++bead) tracks[bead].place = moved[bead];
  }
  const cv::Mat1d covariance = equations().inverse(kLeastDamping);
  for (int i = 0; i < kNumbers; ++i) errors[i] = covariance(i, i) > 0 ? std::sqrt(covariance(i, i)) : INFINITY;
}

}  // namespace tomonest::beads
