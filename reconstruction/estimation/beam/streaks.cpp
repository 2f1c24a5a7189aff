#include "reconstruction/estimation/beam/streaks.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "reconstruction/methods/metal/model.hpp"

namespace tomonest::beam {
namespace {

/// The voxels that are in the metal's slices, and clear of it. The slices lie one below the other.
cv::Mat1b surroundings_of(const MetalVoxels& metal) {
  // In voxels. Nearer to the metal, its blurred edge outweighs any streak.
  constexpr int kClearance = 3;
  const Box box = metal.grid().box();
  cv::Mat1b near = cv::Mat1b::zeros(static_cast<int>(box.y.size() * box.z.size()), static_cast<int>(box.x.size()));
  cv::Mat1b in_its_slices = near.clone();
  metal.for_each_run([&](const MetalVoxels::Run& run, Index slice) {
    std::uint8_t* first = in_its_slices[0] + box.offset(0, 0, slice);
    if (*first == 0) std::fill_n(first, metal.grid().slice_voxels(), 1);
    const Range slices = Range{slice - kClearance, slice + kClearance + 1} & box.z;
    for (Index z = slices.begin; z < slices.end; ++z)
      std::fill_n(near[0] + box.offset(run.x.begin, run.y, z), run.x.size(), 1);
  });
  cv::dilate(near, near, cv::Mat1b::ones(2 * kClearance + 1, 2 * kClearance + 1));
  return in_its_slices > near;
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

std::optional<Streaks> measure_streaks(const Miniature& miniature, double threshold, const Observer& observer) {
  const ArraySource source = miniature.source_of(miniature.pixels);
  const PreparedScan scan(source, miniature.scan, miniature.corrections);
  const MetalSearch search{.settings = metal_settings({}, miniature.field),
                           .target = choose_devices({.device = Device::cpu}),
                           .observer = observer,
                           .prior_rounds = 2};
  const FoundMetal metal = find_metal(scan, miniature.field, miniature.field.grid, threshold, search);
  if (!metal.model.mask) return std::nullopt;
  Streaks streaks{.bridged = bridged_pixels(scan.without(metal.model))};
  const cv::Mat1f bridged(streaks.bridged);
  streaks.bridged_share =
      cv::norm(bridged, cv::NORM_L1, bridged != cv::Mat1f(miniature.pixels)) / cv::norm(bridged, cv::NORM_L1);

  std::vector<float> removed;
  cv::subtract(miniature.pixels, streaks.bridged, removed);
  const cv::Mat1f change(miniature.smooth_volume(removed, {.truncation = Truncation::none}, observer), true);
  const cv::Mat1s prior(metal.model.prior->voxels);
  const cv::Mat1b used =
      surroundings_of(metal.voxels).reshape(1, change.rows) & (prior > metal.level / 2 / metal.model.prior->unit);
  streaks.size = std::sqrt(cv::mean(change.mul(change), used)[0]) / metal.level;
  return streaks;
}

}  // namespace tomonest::beam
