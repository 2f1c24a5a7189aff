#include "reconstruction/estimation/motion/scene.hpp"

#include <algorithm>
#include <span>

#include "reconstruction/geometry/pixel_map.hpp"

namespace tomonest::motion {
namespace {

/// In voxels: what the grid holds beyond the rays, for their blur and for the moves that are still to be found.
constexpr double kSceneMargin = 3;
/// The radius of an overfilled field's grid, over its reach.
constexpr double kWithRim = 1.3;
/// In samples: a binned view's edge is not to be trusted, and the mask rises gently from there.
constexpr double kUntrustedEdge = 1.5;
constexpr double kMaskRamp = 2;
/// With fewer samples each way, both shrink.
constexpr double kSamplesForWholeRamp = 24;

/// The cubic B-spline's. Unlike a kernel that interpolates, it blurs alike and shifts truly at every place.
std::array<float, 4> spline_weights(float share) {
  const float rest = 1 - share;
  return {rest * rest * rest / 6, 2.0F / 3 - share * share * (1 - share / 2), 2.0F / 3 - rest * rest * (1 - rest / 2),
          share * share * share / 6};
}

/// `padded` has two more samples on each side.
float spline_at(const cv::Mat1f& padded, double column, double row) {
  const auto left = static_cast<int>(column + 1);
  const auto top = static_cast<int>(row + 1);
  const std::array across = spline_weights(static_cast<float>(column + 1 - left));
  const std::array down = spline_weights(static_cast<float>(row + 1 - top));
  std::array<float, 4> sums{};
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) sums[j] += across[i] * padded[left + i][top + j];
  }
  return sums[0] * down[0] + sums[1] * down[1] + sums[2] * down[2] + sums[3] * down[3];
}

double rising(double distance) { return std::clamp(distance / kMaskRamp, 0.0, 1.0); }

double trust_at(double place, int count) {
  const double scale = std::max(kSamplesForWholeRamp / count, 1.0);
  return rising(scale * (0.5 * count - std::abs(place - 0.5 * (count - 1))) - kUntrustedEdge);
}

/// The volume ends just beyond the first and the last rows. That edge is not the sample's, and its slope would hold
/// each view where it is. So the rows that are not trusted in full repeat the nearest that is.
void level_ends(Comparison& comparison) {
  for (int column = 0; column < comparison.mask.rows; ++column) {
    const std::span<const float> trust(comparison.mask[column], comparison.mask.cols);
    const auto is_full = [most = std::ranges::max(trust)](float share) { return share == most; };
    const Index first = std::ranges::find_if(trust, is_full) - trust.begin();
    const Index end = trust.rend() - std::find_if(trust.rbegin(), trust.rend(), is_full);
    for (float* values : {comparison.model[column], comparison.depths[column]}) {
      std::fill(values, values + first, values[first]);
      std::fill(values + end, values + trust.size(), values[end - 1]);
    }
  }
}

}  // namespace

Scene::Scene(const Setup& setup, const Field& field, const std::vector<BinnedView>& views, const Departures& departures)
    : setup_(&setup), pitch_(views[0].pitch), centre_(field.centre) {
  const CircularGeometry& geometry = setup.stated();
  const double width = pitch_[0] * geometry.pixel_at_axis_mm();
  voxel_mm_ = {width, width, pitch_[1] * geometry.pixel_height_mm * geometry.shrink()};
  reach_ = field.reach_mm / width;
  const double radius = reach_ * (field.is_overfilled ? kWithRim : 1) + 1;
  double low = INFINITY;
  double high = -low;
  for (const BinnedView& binned : views) {
    const View view = setup.view(binned.view, departures);
    const UprightRays rays = rays_of(binned.view, view);
    const cv::Rect2d shadow = shadow_of(binned, view, rays);
    columns_ = std::max(columns_, static_cast<int>(std::ceil(shadow.width)));
    rows_ = std::max(rows_, static_cast<int>(std::ceil(shadow.height)));
    for (const double up : {shadow.y, shadow.br().y}) {
      low = std::min(low, up - radius * std::abs(rays.slope_up(up)));
      high = std::max(high, up + radius * std::abs(rays.slope_up(up)));
    }
  }
  centre_.z += (low + high) / 2 * voxel_mm_.z;
  pair_ = {radius, static_cast<int>(std::ceil(high - low + 2 * kSceneMargin))};
  volume = pair_.zeros();
}

double Scene::attenuation_at(Vec3 point_mm) const {
  return pair_.value_at(volume, in_voxels(point_mm - centre_)) / voxel_mm_.x;
}

void Scene::start_from(const Scene& coarser) {
  volume = pair_.filled([&](Vec3 place) {
    const Vec3 point = centre_ + Vec3{place.x * voxel_mm_.x, place.y * voxel_mm_.y, place.z * voxel_mm_.z};
    return static_cast<float>(voxel_mm_.x * coarser.attenuation_at(point));
  });
}

UprightRays Scene::rays_of(Index number, const View& view) const {
  UprightRays rays{.along = rotated({0, 1, 0}, 2, radians(setup_->station(number).angle_deg))};
  const bool cone = setup_->stated().beam == Beam::cone;
  const Vec3 middle = in_voxels(cone ? centre_ - view.source : view.source);
  const double depth = dot(middle, rays.along);
  rays.divergence = cone ? 1 / depth : 0;
  rays.middle_across = dot(middle, rays.across()) / depth;
  rays.middle_up = middle.z / depth;
  return rays;
}

cv::Rect2d Scene::shadow_of(const BinnedView& binned, const View& view, const UprightRays& rays) const {
  const Scan& detector = setup_->detector();
  cv::Point2d low(INFINITY, INFINITY);
  cv::Point2d high = -low;
  for (const double across : {0.0, 1.0}) {
    for (const double down : {0.0, 1.0}) {
      const Vec3 pixel = bent_pixel(detector, view, binned.pixel(0, across), binned.pixel(1, down));
      const Vec3 ray = detector.beam == Beam::cone ? pixel - view.source : view.source;
      const Vec3 at = in_voxels(pixel - centre_ - dot(pixel - centre_, rays.along) / dot(ray, rays.along) * ray);
      low = {std::min(low.x, dot(at, rays.across())), std::min(low.y, at.z)};
      high = {std::max(high.x, dot(at, rays.across())), std::max(high.y, at.z)};
    }
  }
  return {low, high};
}

cv::Matx33d Scene::pixels_from_plane(const View& view, const UprightRays& rays) const {
  const PixelMap map(setup_->detector(), view);
  const Vec3 across = voxel_mm_.x * rays.across();
  const Vec3 up{0, 0, voxel_mm_.z};
  const Vec3 u = map.along(0.5 * columns_ * across);
  const Vec3 v = map.along(0.5 * columns_ * up);
  const Vec3 middle = map.homogeneous(centre_ + (rays.first_across + 0.5 * (columns_ - 1)) * across +
                                      (rays.first_up + 0.5 * (rows_ - 1)) * up);
  return {u.x, v.x, middle.x, u.y, v.y, middle.y, u.z, v.z, middle.z};
}

Changes Scene::change_between(Index number, const View& from, const View& to, const UprightRays& rays) const {
  // Where the ray of each pixel crosses the plane under `to`, from where it does under `from`.
  cv::Matx33d moved = pixels_from_plane(to, rays).inv() * pixels_from_plane(from, rays);
  moved = 0.5 * columns_ * (moved * (1 / moved(2, 2)) - cv::Matx33d::eye());
  const UprightRays other = rays_of(number, to);
  const double across = rays.first_across + 0.5 * (columns_ - 1);
  const double up = rays.first_up + 0.5 * (rows_ - 1);
  Changes change;
  change[kSideways] = moved(0, 2);
  change[kWider] = moved(0, 0);
  change[kSheared] = moved(0, 1);
  change[kUpward] = moved(1, 2);
  change[kSloped] = moved(1, 0);
  change[kTaller] = moved(1, 1);
  change[kKeystoneAcross] = -moved(2, 0);
  change[kKeystoneUp] = -moved(2, 1);
  change[kDepthAcross] = other.slope_across(across) - rays.slope_across(across);
  change[kDepthUp] = other.slope_up(up) - rays.slope_up(up);
  return change;
}

void Scene::redraw(const BinnedView& binned, const View& view, Reprojection& into) const {
  const UprightRays& rays = into.rays;
  const PixelMap map(setup_->detector(), view);
  cv::Mat1f padded;
  cv::copyMakeBorder(binned.values, padded, 2, 2, 2, 2, cv::BORDER_REPLICATE);
  into.values = cv::Mat1f::zeros(columns_, rows_);
  into.comparison.mask = cv::Mat1f::zeros(columns_, rows_);
  const Vec3 row_step = map.along({0, 0, voxel_mm_.z});
  for (int column = 0; column < columns_; ++column) {
    const double across = rays.first_across + column;
    const double level_length = std::hypot(1, rays.slope_across(across));
    const double within_reach = rising(reach_ - std::abs(across) / level_length);
    const Vec3 level = map.homogeneous(centre_ + across * voxel_mm_.x * rays.across());
    for (int row = 0; within_reach > 0 && row < rows_; ++row) {
      const double up = rays.first_up + row;
      const auto [x, y] = map.pixel_of_homogeneous(level + up * row_step);
      const double binned_column = (x - binned.first[0]) / pitch_[0];
      const double binned_row = (y - binned.first[1]) / pitch_[1];
      const double headroom = 0.5 * (pair_.slices() - 1) - std::abs(up) - pair_.radius() * std::abs(rays.slope_up(up));
      const double trust = std::min(within_reach, trust_at(binned_column, binned.count(0))) *
                           std::min(rising(headroom), trust_at(binned_row, binned.count(1)));
      if (!(trust > 0)) continue;
      const double climb = rays.slope_up(up) * voxel_mm_.z / voxel_mm_.x;
      into.comparison.mask(column, row) = static_cast<float>(trust);
      into.values(column, row) = spline_at(padded, binned_column, binned_row) /
                                 static_cast<float>(std::sqrt(level_length * level_length + climb * climb));
    }
  }
}

Reprojection Scene::compare(const BinnedView& binned, const Departures::Five& own,
                            const Departures::Five& shared) const {
  const View view = setup_->view(binned.view, own, shared);
  Reprojection made{.rays = rays_of(binned.view, view)};
  const cv::Rect2d shadow = shadow_of(binned, view, made.rays);
  made.rays.first_across = shadow.x + (shadow.width - columns_ + 1) / 2;
  made.rays.first_up = shadow.y + (shadow.height - rows_ + 1) / 2;
  redraw(binned, view, made);

  Comparison& comparison = made.comparison;
  comparison.model.create(columns_, rows_);
  pair_.project(volume, made.rays, comparison.model, &comparison.depths);
  made.residual = made.values - comparison.model;
  level_ends(comparison);
  made.products = comparison.products(made.residual);

  constexpr double kStep = 1e-3;
  for (int freedom = 0; freedom < kFreedoms; ++freedom) {
    std::array both{own, shared};
    both[freedom / kViewFreedoms][freedom % kViewFreedoms] += kStep;
    made.effects[freedom] =
        change_between(binned.view, view, setup_->view(binned.view, both[0], both[1]), made.rays) / kStep;
  }
  return made;
}

}  // namespace tomonest::motion
