#include "reconstruction/estimation/beads/tracks.hpp"

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/geometry/pixel_map.hpp"

namespace tomonest::beads {
namespace {

constexpr std::size_t kFewestSightings = 5;

double turn_between(const Scan& scan, Index a, Index b) {
  const auto angle = [&](Index view) { return std::atan2(scan.views[view].source.y, scan.views[view].source.x); };
  return std::abs(std::remainder(angle(a) - angle(b), 2 * kPi));
}

/// Where a track's next shadow may lie.
struct Expectation {
  cv::Point2d centre;
  /// The half axes of an ellipse.
  cv::Point2d reach;

  /// 1 on that ellipse.
  double distance(cv::Point2d to) const { return std::hypot((to.x - centre.x) / reach.x, (to.y - centre.y) / reach.y); }
};

Expectation expect(const Track& track, Index view, const Scan& scan, double radius) {
  const Track::Sighting& last = track.sightings.back();
  const double turn = turn_between(scan, last.view, view);
  // No bead in sight goes faster, or turns more sharply, than one that is this many pixels from the axis.
  const auto farthest = static_cast<double>(scan.columns);
  if (track.sightings.size() == 1) {
    const Vec3 level{0, 0, scan.beam == Beam::cone ? scan.views[view].source.z : scan.views[view].detector_center.z};
    const cv::Point2d rise = shadow_of(scan, view, level) - shadow_of(scan, last.view, level);
    return {last.centre + rise, {radius + farthest * turn, radius + farthest * turn / 4}};
  }
  const Track::Sighting& before = track.sightings[track.sightings.size() - 2];
  const double earlier_turn = turn_between(scan, before.view, last.view);
  const double reach = radius + farthest * turn * (turn + earlier_turn) / 2;
  return {last.centre + (earlier_turn > 0 ? turn / earlier_turn : 0) * (last.centre - before.centre), {reach, reach}};
}

/// Of the shadow that is expected, unless another is nearly as likely.
std::optional<std::size_t> plain_match(const Expectation& expected, const std::vector<cv::Point2d>& centres) {
  const auto distance = [&](cv::Point2d centre) { return expected.distance(centre); };
  const auto best = std::ranges::min_element(centres, {}, distance);
  if (best == centres.end() || distance(*best) > 1) return std::nullopt;
  const auto is_rival = [&](cv::Point2d other) { return distance(other) <= 2 * distance(*best); };
  return std::ranges::count_if(centres, is_rival) == 1 ? std::optional<std::size_t>(best - centres.begin())
                                                       : std::nullopt;
}

double usual_distance(const Track& track, Vec3 place, const Scan& scan) {
  return median(series_of({0, std::ssize(track.sightings)}, [&](Index i) {
    return cv::norm(shadow_of(scan, track.sightings[i].view, place) - track.sightings[i].centre);
  }));
}

}  // namespace

cv::Point2d shadow_of(const Scan& scan, Index view, Vec3 place) {
  const auto [column, row] = PixelMap(scan, scan.views[view]).pixel_of(place);
  return {column, row};
}

Tracks follow(const Shadows& shadows, const Scan& scan) {
  Tracks ended;
  Tracks going;
  for (const auto& [view, centres] : shadows.views) {
    Tracks next(centres.size());
    for (Track& track : going) {
      const std::optional<std::size_t> match = plain_match(expect(track, view, scan, shadows.radius), centres);
      (match && next[*match].sightings.empty() ? next[*match] : ended.emplace_back()) = std::move(track);
    }
    for (std::size_t i = 0; i < centres.size(); ++i) next[i].sightings.push_back({view, centres[i]});
    going = std::move(next);
  }
  ended.insert(ended.end(), going.begin(), going.end());
  std::erase_if(ended, [](const Track& track) { return track.sightings.size() < kFewestSightings; });
  std::ranges::stable_sort(ended, std::greater(), [](const Track& track) { return track.sightings.size(); });
  return ended;
}

Tracks gather(Tracks pieces, const Shadows& shadows, const Scan& scan) {
  const double near = std::max(shadows.radius / 2, 1.0);
  std::erase_if(pieces, [&](const Track& piece) { return usual_distance(piece, piece.place, scan) > near; });
  Tracks beads;
  for (const Track& piece : pieces) {
    const auto explains = [&](const Track& bead) { return usual_distance(piece, bead.place, scan) < 2 * near; };
    if (std::ranges::none_of(beads, explains)) beads.push_back({.place = piece.place});
  }
  // Its ring must be clear of the other's shadow.
  const double apart = 2.5 * shadows.radius + 4;
  for (const auto& [view, centres] : shadows.views) {
    std::vector<cv::Point2d> expected;
    for (const Track& bead : beads) expected.push_back(shadow_of(scan, view, bead.place));
    for (std::size_t i = 0; i < beads.size(); ++i) {
      const auto is_close = [&](cv::Point2d other) { return cv::norm(other - expected[i]) < apart; };
      const std::optional<std::size_t> match = plain_match({expected[i], {2 * near, 2 * near}}, centres);
      if (match && std::ranges::count_if(expected, is_close) == 1)
        beads[i].sightings.push_back({view, centres[*match]});
    }
  }
  std::ranges::sort(beads, {}, [](const Track& bead) { return bead.place.z; });
  return beads;
}

Vec3 triangulate(const Track& track, const Scan& scan) {
  cv::Matx33d normal;
  cv::Vec3d right;
  for (const auto& [number, centre] : track.sightings) {
    const View& view = scan.views[number];
    const Vec3 pixel = bent_pixel(scan, view, centre.x, centre.y);
    const Vec3 ray = unit(scan.beam == Beam::cone ? pixel - view.source : view.source);
    const cv::Vec3d along(ray.x, ray.y, ray.z);
    const cv::Matx33d across = cv::Matx33d::eye() - along * along.t();
    normal += across;
    right += across * cv::Vec3d(pixel.x, pixel.y, pixel.z);
  }
  const cv::Vec3d place = normal.solve(right, cv::DECOMP_SVD);
  return {place[0], place[1], place[2]};
}

}  // namespace tomonest::beads
