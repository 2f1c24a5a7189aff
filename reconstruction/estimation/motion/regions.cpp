#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/estimation/motion/reference.hpp"
#include "reconstruction/estimation/motion/refinement.hpp"
#include "reconstruction/geometry/pixel_map.hpp"

namespace tomonest::motion {
namespace {

/// In the job's pixels: no shift needs to be known better.
constexpr double kGoodError = 0.06;
/// A region's width and height.
constexpr double kRegionSamples = 56;
constexpr int kRegionsAtPitch = 2;
constexpr Index kRegionViews = 192;
constexpr std::size_t kFewestRegionViews = 24;

/// How much the volume bends within a cube.
double detail_about(const Scene& scene, Vec3 centre, double side_mm) {
  constexpr int kPoints = 8;
  const Vec3 voxel = scene.voxel_mm();
  double sum = 0;
  for (int i = 0; i < kPoints * kPoints * kPoints; ++i) {
    const auto along = [&](int point) { return side_mm * ((point % kPoints + 0.5) / kPoints - 0.5); };
    const Vec3 point = centre + Vec3{along(i), along(i / kPoints), along(i / kPoints / kPoints)};
    for (int axis = 0; axis < 3; ++axis) {
      Vec3 step;
      step[axis] = voxel[axis];
      // The root prefers many small details to one strong edge, which only a few views see sharply.
      sum += std::sqrt(std::abs(scene.attenuation_at(point - step) - 2 * scene.attenuation_at(point) +
                                scene.attenuation_at(point + step)));
    }
  }
  return sum;
}

/// The centres of the cubes that have the most detail, within the middle of the field.
std::vector<Vec3> busiest_places(const BinnedScan& scan, const Scene& scene, double side_mm) {
  constexpr int kMostEachWay = 3;
  const double radius = 0.7 * scan.field().reach_mm;
  const double half_height = 0.3 * scene.pair().slices() * scene.voxel_mm().z;
  const double step = std::max(side_mm, radius / kMostEachWay);
  std::vector<std::pair<double, Vec3>> places;
  for (int x = -kMostEachWay; x <= kMostEachWay; ++x) {
    for (int y = -kMostEachWay; y <= kMostEachWay; ++y) {
      for (int z = -kMostEachWay; z <= kMostEachWay; ++z) {
        if (std::hypot(x, y) * step > radius || std::abs(z) * step > half_height) continue;
        const Vec3 centre = scene.centre_mm() + step * Vec3{1.0 * x, 1.0 * y, 1.0 * z};
        places.emplace_back(detail_about(scene, centre, side_mm), centre);
      }
    }
  }
  std::ranges::stable_sort(places, std::greater(), &std::pair<double, Vec3>::first);
  std::vector<Vec3> centres;
  for (std::size_t i = 0; i < std::min<std::size_t>(kRegionsAtPitch, places.size()); ++i)
    centres.push_back(places[i].second);
  return centres;
}

/// The windows of the views that follow one point of the sample.
class Region {
 public:
  Region(const BinnedScan& scan, const Departures& departures, Vec3 centre, Pitch pitch)
      : scan_(scan), departures_(departures), centre_(centre), pitch_(pitch) {}

  /// Those of `views` that have the point on their detector.
  std::vector<Index> seen_in(std::vector<Index> views) const {
    std::erase_if(views, [&](Index view) { return !window_of(view); });
    return views;
  }

  /// Without its broad shape, most of which is that of what lies before and behind the region.
  BinnedView read(Index view) const {
    constexpr double kBroad = 3;
    scan_.observer().check_stop();
    BinnedView binned = read_binned(scan_.scan(), view, window_of(view).value(), pitch_);
    cv::Mat1f broad;
    cv::GaussianBlur(binned.values, broad, {}, kBroad, kBroad, cv::BORDER_REFLECT);
    binned.values -= broad;
    return binned;
  }

 private:
  std::optional<PixelRegion> window_of(Index view) const {
    const Setup& setup = scan_.setup();
    const std::array middle = PixelMap(setup.detector(), setup.view(view, departures_)).pixel_of(centre_);
    const PixelRules& layout = scan_.scan().calibration().layout;
    const std::array first{layout.first_column, layout.first_row};
    std::array ranges{Range{0, layout.columns}, Range{0, layout.rows}};
    for (int axis = 0; axis < 2; ++axis) {
      const Index at = std::llround((middle[axis] - first[axis]) / scan_.pixel());
      const Index reach = std::llround(kRegionSamples / 2 * pitch_[axis] / scan_.pixel());
      if (!ranges[axis].contains(at)) return std::nullopt;
      ranges[axis] = ranges[axis] & Range{at - reach, at + reach};
    }
    return PixelRegion{ranges[0], ranges[1]};
  }

  const BinnedScan& scan_;
  const Departures& departures_;
  Vec3 centre_;
  Pitch pitch_;
};

void fit_region(const BinnedScan& scan, const Field& field, Pitch pitch, Freedoms free, Refined& found) {
  const Departures before = found.departures;
  const Departures errors = found.errors;
  const Region region(scan, before, field.centre, pitch);
  const std::vector<Index> numbers = region.seen_in(scan.some_views(kRegionViews));
  if (numbers.size() < kFewestRegionViews) return;
  const auto views = std::make_shared<std::vector<BinnedView>>(numbers.size());
  parallel_for(std::ssize(numbers), [&](Index i) { (*views)[i] = region.read(numbers[i]); });

  const auto beliefs_of = [&](Index view, const Departures& now) {
    Beliefs beliefs;
    for (const Freedom shift : {kAcross, kUp}) {
      if (free[shift]) beliefs[shift] = {before.of(shift, view) - now.of(shift, view), errors.of(shift, view)};
    }
    return beliefs;
  };
  const Prior prior{.beliefs_of = beliefs_of, .needs_gauge = false};
  JointFit fit(scan.setup(), field, views, before, scan.observer());
  for (int round = 0; round < 3; ++round) fit.improve(free, prior, 3);
  found.departures = fit.departures();

  const Reference reference(fit, free, prior);
  const std::vector<Index> all = region.seen_in(scan.some_views(kMaxViews));
  parallel_for(std::ssize(all), [&](Index i) {
    const Index view = all[i];
    const auto own = std::ranges::find(numbers, view);
    const Departures::Five now =
        own == numbers.end() ? reference.fit(region.read(view), found.departures)
                             : reference.errors_of(view, fit.reprojections()[own - numbers.begin()], found.departures);
    for (const Freedom shift : {kAcross, kUp}) found.errors.of(shift, view) = now[shift];
  });
}

}  // namespace

void refine_in_regions(const BinnedScan& scan, Freedoms free, Refined& found) {
  const CircularGeometry& geometry = scan.setup().stated();
  const std::vector<Index> all = scan.some_views(kMaxViews);
  const auto is_in_doubt = [&](Freedom shift) { return found.errors.size_of(shift, all) > kGoodError * scan.pixel(); };
  // The whole field at nearly the job's pixels tells more than any region.
  constexpr double kNearly = 1.4;
  for (double across = found.scene.pitch()[0];
       across > kNearly * scan.pixel() && (is_in_doubt(kAcross) || is_in_doubt(kUp));) {
    across = across / 2 < kNearly * scan.pixel() ? scan.pixel() : across / 2;
    const double side_mm = kRegionSamples * across * geometry.pixel_at_axis_mm();
    for (const Vec3 centre : busiest_places(scan, found.scene, side_mm))
      fit_region(scan, {.centre = centre, .reach_mm = side_mm / 2, .is_overfilled = true}, scan.pitch_of(across),
                 free & kShifts, found);
  }
}

}  // namespace tomonest::motion
