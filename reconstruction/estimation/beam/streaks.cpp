#include "reconstruction/estimation/beam/streaks.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/statistics.hpp"
#include "reconstruction/estimation/beam/consistency.hpp"
#include "reconstruction/methods/metal/model.hpp"

namespace tomonest::beam {
namespace {

/// In voxels. Nearer to the metal, its blurred edge outweighs any streak.
constexpr int kClearance = 3;
/// With a pattern of hardening. The streaks of too few views, or of a cone, have a negative one.
constexpr double kLeastCorrelation = 0.7;

struct Sampled {
  /// Blurred, so that the fine streaks of too few views cancel.
  std::vector<float> outside;
  /// The sum of their squares before that.
  double squares = 0;
};

/// The voxels of the sample that are in the metal's slices, and clear of it.
class Surroundings {
 public:
  /// `rest` is the volume without the metal.
  Surroundings(const FoundMetal& metal, const std::vector<float>& rest) : box_(metal.voxels.grid().box()) {
    cv::Mat1b near = cv::Mat1b::zeros(static_cast<int>(box_.y.size() * box_.z.size()), static_cast<int>(box_.x.size()));
    metal.voxels.for_each_run([&](const MetalVoxels::Run& run, Index slice) {
      if (slices_.empty() || slices_.back() != slice) slices_.push_back(slice);
      const Range slices = Range{slice - kClearance, slice + kClearance + 1} & box_.z;
      for (Index z = slices.begin; z < slices.end; ++z)
        std::fill_n(near[0] + box_.offset(run.x.begin, run.y, z), run.x.size(), 1);
    });
    cv::dilate(near, near, cv::Mat1b::ones(2 * kClearance + 1, 2 * kClearance + 1));
    is_used_ = (near == 0) & (cv::Mat1f(rest).reshape(1, near.rows) > metal.level / 2);
  }

  Sampled sample(const std::vector<float>& volume) const {
    constexpr double kBlur = 2;
    Sampled sampled;
    const cv::Mat1f all = cv::Mat1f(volume).reshape(1, is_used_.rows);
    for (const Index z : slices_) {
      const cv::Range rows(static_cast<int>(z * box_.y.size()), static_cast<int>((z + 1) * box_.y.size()));
      const cv::Mat1b used = is_used_.rowRange(rows);
      cv::Mat1f slice = cv::Mat1f::zeros(used.size());
      all.rowRange(rows).copyTo(slice, used);
      sampled.squares += slice.dot(slice);
      cv::GaussianBlur(slice, slice, {}, kBlur);
      for (int i = 0; i < used.rows * used.cols; ++i) {
        if (used(i) != 0) sampled.outside.push_back(slice(i));
      }
    }
    return sampled;
  }

 private:
  Box box_;
  std::vector<Index> slices_;
  /// The slices, one below the other.
  cv::Mat1b is_used_;
};

/// How far each ray runs through metal, if it has been `bridged`.
std::vector<float> metal_paths(const Miniature& miniature, const MetalVoxels& metal,
                               const std::vector<float>& bridged) {
  const Grid& grid = metal.grid();
  PriorVolume mask{.grid = grid, .voxels = std::vector<std::int16_t>(grid.voxels()), .unit = 1};
  metal.for_each_run([&](const MetalVoxels::Run& run, Index z) {
    std::fill_n(&mask.voxels[grid.box().offset(run.x.begin, run.y, z)], run.x.size(), 1);
  });
  const Scan& scan = miniature.scan;
  const PriorViews step(std::make_shared<PriorVolume>(std::move(mask)), scan);
  const PriorViews::Rule rule = step.rule(HostAddress{});
  std::vector<float> paths(bridged.size());
  parallel_for(scan.view_count() * scan.rows, [&](Index line) {
    const auto [view, row] = std::div(line, scan.rows);
    for (Index column = 0, i = line * scan.columns; column < scan.columns; ++column, ++i) {
      if (bridged[i] != miniature.pixels[i])
        paths[i] = rule.integral(rule.rays[view].of(static_cast<float>(column), static_cast<float>(row)));
    }
  });
  return paths;
}

Support support_in(const Miniature& miniature, const std::vector<double>& heights, const std::vector<float>& pattern,
                   const std::vector<float>& paths, const Observer& observer) {
  const std::vector<Section> values = miniature.sinograms_of(miniature.pixels, heights, observer);
  const std::vector<Section> patterns = miniature.sinograms_of(pattern, heights, observer);
  const std::vector<Section> sound = miniature.sinograms_of(paths, heights, observer);
  std::vector<PatternedSection> sections;
  for (std::size_t i = 0; i < std::min({values.size(), patterns.size(), sound.size()}); ++i)
    sections.push_back(
        {.values = values[i].sinograms[0], .pattern = patterns[i].sinograms[0], .sound = sound[i].sinograms[0], .is_cut = values[i].is_cut});
  return support_for(sections);
}

/// On the miniature's own detector, which may be curved.
std::vector<float> bridged_pixels(const PreparedScan& scan) {
  const Scan& detector = scan.binned();
  const Preparation steps = scan.steps_to_reconstruct(detector);
  const std::unique_ptr<ComputeDevice> cpu = make_device({});
  std::vector<float> pixels;
  const auto append = [&](const Views& made) {
    const float* first = made.start_of<float>(made.windows.views.begin);
    pixels.insert(pixels.end(), first, first + made.windows.views.size() * detector.rows * detector.columns);
  };
  scan.reader(*cpu, steps).read_all({0, detector.view_count()}, {0, detector.rows}, {.views = 32}, append);
  return pixels;
}

}  // namespace

std::optional<Streaks> measure_streaks(const Miniature& miniature, double threshold,
                                       const std::vector<double>& heights_mm, const Observer& observer) {
  const ArraySource source = miniature.source_of(miniature.pixels);
  const PreparedScan scan(source, miniature.scan, miniature.corrections);
  const MetalSearch search{.settings = metal_settings({}, miniature.field),
                           .target = choose_devices({.device = Device::cpu}),
                           .observer = observer,
                           .prior_rounds = 2};
  const FoundMetal metal = find_metal(scan, miniature.field, miniature.field.grid, threshold, search);
  if (!metal.model.mask) return std::nullopt;
  Streaks streaks{.bridged = bridged_pixels(scan.without(metal.model))};

  const std::vector<float> paths = metal_paths(miniature, metal.voxels, streaks.bridged);
  const auto volume_of = [&](const std::vector<float>& pixels) {
    return miniature.smooth_volume(pixels, {.truncation = Truncation::none}, observer);
  };
  const Surroundings about(metal, miniature.smooth_volume(streaks.bridged, miniature.corrections, observer));
  const cv::Mat1f measured(miniature.pixels);
  const cv::Mat1f bridged(streaks.bridged);
  std::vector<float> pixels;
  cv::subtract(miniature.pixels, streaks.bridged, pixels);
  const Sampled seen = about.sample(volume_of(pixels));
  streaks.size = std::sqrt(seen.squares / std::max(static_cast<double>(seen.outside.size()), 1.0)) / metal.level;
  streaks.bridged_share = cv::norm(bridged, cv::NORM_L1, bridged != measured) / cv::norm(bridged, cv::NORM_L1);
  // To first order, metal loses a multiple of its path times what else the ray meets: more metal, or the body.
  for (const std::vector<float>* other : {&paths, &std::as_const(streaks.bridged)}) {
    cv::multiply(paths, *other, pixels, -1);
    const Sampled pattern = about.sample(volume_of(pixels));
    const Statistics sums = statistics(seen.outside.data(), pattern.outside.data(), std::ssize(seen.outside));
    if (!(sums.reference.squares > 0)) continue;
    const double factor = sums.products / sums.reference.squares;
    const double correlation = sums.products / std::sqrt(sums.values.squares * sums.reference.squares);
    const double size = factor * std::sqrt(sums.reference.squares / static_cast<double>(sums.count)) / metal.level;
    if (correlation < kLeastCorrelation || size < kLeastStreaks) continue;
    // A sample's own details may look like streaks, but they leave the views consistent.
    for (float& pixel : pixels) pixel *= static_cast<float>(factor);
    streaks.is_proven = support_in(miniature, heights_mm, pixels, paths, observer).is_clear();
    if (streaks.is_proven) break;
  }
  return streaks;
}

}  // namespace tomonest::beam
