#include "reconstruction/views/correction/reference_frames.hpp"

#include <mutex>

#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {

ReferenceFrames read_reference_frames(const ProjectionSource& frames) {
  const StackShape shape = frames.shape();
  const Index across = std::min(CoarseFrame::kSide, shape.columns);
  const Index down = std::min(CoarseFrame::kSide, shape.rows);
  const auto pixels = static_cast<double>(shape.columns * shape.rows) / static_cast<double>(across * down);
  std::vector<double> sums(shape.columns * shape.rows);
  ReferenceFrames found{.coarse = std::vector<CoarseFrame>(shape.views)};
  std::mutex mutex;
  PixelRules plain;
  plain.pitch = static_cast<int>(shape.columns);

  const auto add = [&](Index frame, const RawRows& raw, Index row) {
    std::array<double, CoarseFrame::kSide> parts{};
    double roughness = 0;
    const CorrectedView image = raw.through(plain);
    float before = image.normalized(0, static_cast<int>(row));
    for (Index part = 0; part < across; ++part) {
      const Range columns = share_of({0, shape.columns}, part, across);
      for (Index c = columns.begin; c < columns.end; ++c) {
        const float value = image.normalized(static_cast<int>(c), static_cast<int>(row));
        sums[row * shape.columns + c] += value;
        if (image.is_sound(value - before)) {
          parts[part] += value;
          roughness += std::abs(value - before);
        }
        before = value;
      }
    }
    const std::scoped_lock lock(mutex);
    CoarseFrame& coarse = found.coarse[frame];
    const Index first = row * down / shape.rows * CoarseFrame::kSide;
    for (Index part = 0; part < across; ++part) coarse.patches[first + part] += parts[part] / pixels;
    // Neighbours with normal noise differ by 2 / sqrt(pi) standard deviations on average.
    coarse.error += roughness / static_cast<double>(sums.size()) * std::sqrt(std::numbers::pi / pixels) / 2;
  };
  accumulate_views(frames, spread_views(shape.views, shape.views), {0, shape.rows}, std::identity(), add, {});
  for (Index frame = 0; frame < shape.views; ++frame) found.coarse[frame].number = frames.number_of(frame);
  for (const double sum : sums) found.mean.push_back(static_cast<float>(sum / static_cast<double>(shape.views)));
  return found;
}

}  // namespace tomonest
