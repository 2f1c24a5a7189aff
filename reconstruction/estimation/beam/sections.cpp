#include "reconstruction/estimation/beam/sections.hpp"

#include <algorithm>
#include <optional>

#include "reconstruction/core/series.hpp"
#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/estimation/beam/level_rays.hpp"
#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/operators/quiet_fbp.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest::beam {
namespace {

constexpr Index kMostSections = 5;
constexpr Index kMostSamples = 320;
constexpr Index kMostViews = 480;
/// A first look, for where the sample is, takes so many heights and views.
constexpr Index kHeightsTried = 33;
constexpr Index kViewsTried = 6;
/// Of the fullest section. One with less is mostly noise, or the sample's end.
constexpr double kLeastMass = 0.3;
/// In a cone, the rays of a section cross its plane. Beyond this slope, they mix too much of other heights into it.
constexpr double kSteepest = 0.05;
/// Of the peak. An outermost ray that holds more is cut by the field.
constexpr double kCutEdge = 0.04;

/// Some rows of a view's line integrals.
cv::Mat1f line_integrals(const PreparedScan& scan, Index view, Range rows) {
  const PixelRules rules = scan.calibration().host_rules();
  RawRows raw;
  raw.read(scan.source(), view, rules.raw_rows(rows));
  cv::Mat1f values(static_cast<int>(rows.size()), rules.columns);
  int repairs = 0;
  for (int i = 0; i < values.rows; ++i)
    raw.through(rules).line_integrals(static_cast<int>(rows.begin) + i, values[i], repairs);
  return values;
}

/// Spread over the turn in which the source passes a height.
std::vector<Index> views_for(const FieldOfView& field, double z_mm, Index most) {
  const Orbit& orbit = field.orbit;
  const std::vector<double> turned = orbit.turned();
  std::vector<Index> near;
  for (Index view = 0; view < std::ssize(turned); ++view) {
    if (!field.helix || std::abs(turned[view] - (z_mm - orbit.base_mm) / orbit.rise_mm) <= kPi) near.push_back(view);
  }
  std::ranges::stable_sort(near, {}, [&](Index view) { return wrap(turned[view], 2 * kPi); });
  std::vector<Index> views = spread_views(std::ssize(near), most);
  for (Index& view : views) view = near[view];
  return views;
}

std::vector<double> heights_of(const LevelRays& rays, const FieldOfView& field) {
  const Orbit& orbit = field.orbit;
  const auto [low, high] = field.helix ? field.helix->seen_mm() : std::array{orbit.z_low_mm, orbit.z_high_mm};
  const Index count = std::clamp<Index>(std::llround((high - low) / rays.pitch_mm() / 2), 1, kHeightsTried);
  const Series tried = series_of({0, count}, [&](Index i) {
    return std::lerp(low, high, (static_cast<double>(i) + 0.5) / static_cast<double>(count));
  });
  Series masses(count);
  parallel_for(count, [&](Index i) {
    for (const Index view : views_for(field, tried[i], kViewsTried)) {
      for (const LevelRay& ray : rays.read(view, tried[i])) masses[i] += ray.is_measured ? ray.powers[0] : 0;
    }
  });
  Series heights;
  for (Index i = 0; i < count; ++i) {
    if (masses[i] > kLeastMass * std::ranges::max(masses)) heights.push_back(tried[i]);
  }
  if (orbit.beam == Beam::cone && !field.helix && !heights.empty()) {
    const auto slope = [&](double z) { return std::abs(z - field.scan.views[0].source.z) / orbit.radius_mm; };
    const double steepest = slope(std::ranges::min(heights, {}, slope)) + kSteepest;
    std::erase_if(heights, [&](double z) { return slope(z) > steepest; });
  }
  const Index kept = std::min(std::ssize(heights), kMostSections);
  return series_of({0, kept}, [&](Index i) { return heights[(2 * i + 1) * std::ssize(heights) / (2 * kept)]; });
}

/// The rays that pass the axis at one distance and on one side, by their angles.
class RayTrack {
 public:
  RayTrack(const std::vector<std::vector<LevelRay>>& views, int sample, double widest_gap) : widest_gap_(widest_gap) {
    for (const std::vector<LevelRay>& view : views) {
      if (view[sample].is_measured) rays_.push_back(view[sample]);
    }
    std::ranges::stable_sort(rays_, {}, &LevelRay::angle);
  }

  /// Nothing within a gap of the scan.
  std::optional<RayPowers> at(double angle) const {
    if (rays_.empty()) return std::nullopt;
    const auto next = std::ranges::upper_bound(rays_, angle, {}, &LevelRay::angle);
    const LevelRay& after = next == rays_.end() ? rays_.front() : *next;
    const LevelRay& before = next == rays_.begin() ? rays_.back() : *(next - 1);
    const double gap = 2 * kPi - wrap(before.angle - after.angle, 2 * kPi);
    if (gap > widest_gap_) return std::nullopt;
    const auto share = static_cast<float>(wrap(angle - before.angle, 2 * kPi) / gap);
    return before.powers + share * (after.powers - before.powers);
  }

  /// The ray that is nearest, if it is near enough to stand in.
  std::optional<RayPowers> near(double angle) const {
    const auto distance = [&](const LevelRay& ray) { return std::abs(std::remainder(ray.angle - angle, 2 * kPi)); };
    const auto nearest = std::ranges::min_element(rays_, {}, distance);
    return nearest != rays_.end() && distance(*nearest) <= widest_gap_ ? std::optional(nearest->powers) : std::nullopt;
  }

 private:
  double widest_gap_;
  std::vector<LevelRay> rays_;
};

/// The mean of a line's two directions, as far as they were measured.
std::optional<RayPowers> line_of(const RayTrack& forward, const RayTrack& backward, double angle) {
  const std::optional<RayPowers> one = forward.at(angle);
  const std::optional<RayPowers> other = backward.at(angle + kPi);
  if (one && other) return (*one + *other) / 2;
  if (one || other) return one ? one : other;
  const std::optional<RayPowers> near = forward.near(angle);
  return near ? near : backward.near(angle + kPi);
}

bool is_cut(const cv::Mat1f& sinogram) {
  constexpr int kStretches = 8;
  double peak = 0;
  cv::minMaxLoc(sinogram, nullptr, &peak);
  for (int i = 0; i < 2 * kStretches; ++i) {
    const cv::Range angles(i / 2 * sinogram.rows / kStretches, (i / 2 + 1) * sinogram.rows / kStretches);
    if (cv::mean(sinogram.col(i % 2 * (sinogram.cols - 1)).rowRange(angles))[0] > kCutEdge * peak) return true;
  }
  return false;
}

/// Over half a turn.
int angles_in(const FieldOfView& field) {
  const double in_turn = std::min(field.views_in_turn(), double{kMostViews});
  return static_cast<int>(std::lround(in_turn * 180 / std::clamp(field.redundancy.arc_deg, 180.0, 360.0)));
}

std::optional<LevelRays> rays_of(const Scan& detector, const RowReader& read_rows, const FieldOfView& field) {
  constexpr Index kFewestSamples = 24;
  constexpr int kFewestAngles = 24;
  const double width_mm = 2 * field.redundancy.field_radius_mm;
  // The outermost rays keep clear of the detector's edges.
  const Index samples = std::min(static_cast<Index>(width_mm / field.orbit.pixel_width_mm) - 1, kMostSamples);
  if (field.orbit.is_laminography() || samples < kFewestSamples || angles_in(field) < kFewestAngles)
    return std::nullopt;
  return LevelRays(detector, read_rows, field.orbit, static_cast<int>(samples), width_mm - field.orbit.pixel_width_mm);
}

/// With no images yet.
std::optional<Section> section_at(const LevelRays& rays, const FieldOfView& field, double z_mm,
                                  const Observer& observer) {
  const int angles = angles_in(field);
  const std::vector<Index> numbers = views_for(field, z_mm, kMostViews);
  std::vector<std::vector<LevelRay>> views(numbers.size());
  parallel_for(std::ssize(views), [&](Index i) {
    observer.check_stop();
    views[i] = rays.read(numbers[i], z_mm);
  });
  Section section;
  for (cv::Mat1f& sinogram : section.sinograms) sinogram.create(angles, rays.samples());
  const double widest_gap = 3 * kPi / angles;
  parallel_for(rays.samples(), [&](Index i) {
    const auto sample = static_cast<int>(i);
    const RayTrack forward(views, sample, widest_gap);
    const RayTrack backward(views, rays.samples() - 1 - sample, widest_gap);
    for (int row = 0; row < angles; ++row) {
      const RayPowers line = line_of(forward, backward, kPi * row / angles).value_or(RayPowers::all(NAN));
      for (int power = 0; power < kPowers; ++power) section.sinograms[power](row, sample) = line[power];
    }
  });
  if (!cv::checkRange(section.sinograms.back())) return std::nullopt;
  double peak = 0;
  cv::minMaxLoc(section.sinograms[0], nullptr, &peak);
  section.peak = static_cast<float>(peak);
  section.is_cut = is_cut(section.sinograms[0]);
  return section;
}

/// All at once, as the rows of one parallel scan.
void add_images(std::vector<Section>& sections, const Observer& observer) {
  const int angles = sections[0].sinograms[0].rows;
  const int samples = sections[0].sinograms[0].cols;
  const Index rows = kPowers * std::ssize(sections);
  std::vector<float> stack;
  for (Index i = 0; i < angles * rows; ++i) {
    const float* line = sections[i % rows / kPowers].sinograms[i % kPowers][static_cast<int>(i / rows)];
    stack.insert(stack.end(), line, line + samples);
  }
  const ArraySource source(stack.data(), {.columns = samples, .rows = rows, .views = angles});
  const Scan parallel =
      make_scan({.beam = Beam::parallel, .angles_deg = even_angles(angles, 0, 180.0 / angles)}, samples, rows);
  const Corrections none{.truncation = Truncation::none};
  std::vector<float> voxels = small_fbp({source, parallel, none}, {.size = {samples, samples, rows}},
                                        {.sampling = Sampling::gridding}, observer);
  for (Index row = 0; row < rows; ++row)
    sections[row / kPowers].images[row % kPowers] =
        cv::Mat1f(samples, samples, &voxels[row * samples * samples]).clone();
}

}  // namespace

cv::Mat1f mixed(const Powers& powers, const Curve& curve) {
  cv::Mat1f sum = cv::Mat1f::zeros(powers[0].size());
  for (int power = 0; power < kPowers; ++power) cv::scaleAdd(powers[power], curve[power], sum, sum);
  return sum;
}

std::vector<Section> sinograms_at(const Scan& detector, const RowReader& read_rows, const FieldOfView& field,
                                  const std::vector<double>& heights_mm, const Observer& observer) {
  const std::optional<LevelRays> rays = rays_of(detector, read_rows, field);
  std::vector<Section> sections;
  for (const double z_mm : heights_mm) {
    if (auto section = rays ? section_at(*rays, field, z_mm, observer) : std::nullopt)
      sections.push_back(std::move(*section));
  }
  return sections;
}

std::vector<Section> cut_sections(const PreparedScan& scan, const FieldOfView& field, const Observer& observer) {
  const RowReader read_rows = [&](Index view, Range rows) { return line_integrals(scan, view, rows); };
  const std::optional<LevelRays> rays = rays_of(scan.binned(), read_rows, field);
  if (!rays) return {};
  std::vector<Section> sections = sinograms_at(scan.binned(), read_rows, field, heights_of(*rays, field), observer);
  std::erase_if(sections, [](const Section& section) { return section.is_cut; });
  if (!sections.empty()) add_images(sections, observer);
  return sections;
}

}  // namespace tomonest::beam
